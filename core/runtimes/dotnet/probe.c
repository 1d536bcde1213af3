/* Keeps an EventPipe session open for as long as gctap wants one, and copies its events into the ring.
 *
 * The session is a synchronous one: the runtime hands each event over on the thread that fires it. A session that
 * streams to a socket would make the process wait at its exit until a stopped gctap had read the rest, and would lose
 * its last tenth of a second to a kill. */
#include "runtimes/dotnet/probe.h"

#include <pthread.h>
#include <sys/prctl.h>

#include "runtimes/dotnet/callers.h"
#include "runtimes/dotnet/gc_threads.h"
#include "runtimes/dotnet/process.h"

/* Without a version, for the reason that any_libc.h gives. */
#pragma weak pthread_create
#pragma weak pthread_detach
__asm__(".symver pthread_create,pthread_create@; .symver pthread_detach,pthread_detach@");

/* EventPipe's levels. Only the verbose one has allocations. */
enum { NO_SESSION = 0, INFORMATIONAL = 4, VERBOSE = 5 };

enum { LOOK_EVERY_MS = 100, FIRST_LOOKS = 40, FIRST_LOOK_EVERY_MS = 5, LOOKS_UNTIL_ABSENT = 15 };

static const hresult cancel_activation = (hresult)0x80131375U;

static struct {
    clr_info info; /* of the one profiler that the runtime keeps */
    int locked;    /* guards the fields down to `looks_since_heartbeat` */
    int connected;
    int has_thread;
    int ended;
    uint64_t session;
    uint32_t level;
    int64_t refused_since;
    uint64_t heartbeat;
    int looks_since_heartbeat;
    uint64_t breaks; /* times that there was no session */
    int modules_loaded;
    int announced;
    int may_have_new_threads;
    int64_t short_of_memory_at; /* 0 unless exceptions are being watched */
} probe;

static void sleep_ms(long time) { nanosleep(&(struct timespec){0, time * 1000000}, NULL); }

static int lock_within(int time_ms) {
    while (__atomic_exchange_n(&probe.locked, 1, __ATOMIC_ACQUIRE)) {
        if (time_ms-- == 0) return 0;
        sleep_ms(1);
    }
    return 1;
}

static void unlock(void) { __atomic_store_n(&probe.locked, 0, __ATOMIC_RELEASE); }

/* The new session starts before the old one stops, so that no event is missed. The adapter drops what comes twice. */
static void set_level(uint32_t level) {
    if (level == probe.level) return;
    const uint64_t gc_keyword = 1;
    const clr_provider provider = {u"Microsoft-Windows-DotNETRuntime", gc_keyword, level};
    uint64_t session = 0;
    if (level != NO_SESSION && CLR_CALL(probe.info, EventPipeStartSession, 1, &provider, 0, &session) != 0) {
        /* A runtime that is shutting down refuses too, so a change is tried for a second before it is given up. */
        if (probe.refused_since == 0) probe.refused_since = gctap_now();
        if (probe.session != 0 && gctap_now() - probe.refused_since < 1000000000) return;
        const char* reason = "the runtime refused an EventPipe session";
        probe_withdraw(level == VERBOSE ? "allocation_sample" : "pause_end", reason);
    } else {
        if (probe.session != 0) CLR_CALL(probe.info, EventPipeStopSession, probe.session);
        probe.session = session;
    }
    if (level == NO_SESSION) __atomic_add_fetch(&probe.breaks, 1, __ATOMIC_RELAXED);
    probe.level = level;
    probe.refused_since = 0;
}

/* Empty pages take the ring's place, since a thread that ends the process may still look at its demand. */
static void disconnect(void) {
    set_level(NO_SESSION);
    if (probe.connected) {
        (void)!mmap(probe_source.ring, GCTAP_RING_HEADER_BYTES + probe_source.capacity, PROT_READ | PROT_WRITE,
                    MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    }
    probe.connected = 0;
}

static uint64_t load(const uint64_t* word) { return __atomic_load_n(word, __ATOMIC_RELAXED); }

/* A gctap that does not read may only be stopped, so collections go on into the ring while it has room. */
static void follow_demand(void) {
    gctap_ring* ring = probe_source.ring;
    if (load(&ring->closed) != 0) return disconnect();
    const uint64_t heartbeat = load(&ring->heartbeat);
    if (heartbeat != probe.heartbeat) probe.looks_since_heartbeat = 0;
    probe.heartbeat = heartbeat;
    const int absent = probe.looks_since_heartbeat == LOOKS_UNTIL_ABSENT;
    probe.looks_since_heartbeat += !absent;
    const int full = load(&ring->written) - load(&ring->read) > probe_source.capacity / 8 * 7;
    const int samples = probe_wants_detail(GCTAP_DETAIL_SAMPLING) && probe_wants(GCTAP_HOOK_ALLOCATION_SAMPLE);
    /* The process may end before a later collection's number shows how many were missed. */
    if (absent && full && probe.level != NO_SESSION) __atomic_add_fetch(&ring->dropped, 1, __ATOMIC_RELAXED);
    if (load(&ring->hooks) == 0 || (absent && full)) return set_level(NO_SESSION);
    set_level(samples && !absent ? VERBOSE : INFORMATIONAL);
}

static hresult set_mask(uint32_t more) {
    return CLR_CALL(probe.info, SetEventMask2, CLR_ENABLE_STACK_SNAPSHOT | more, CLR_HIGH_MONITOR_EVENT_PIPE);
}

/* Hearing of exceptions slows each of them. The runtime throws an OutOfMemoryException only after a collection that it
 * made for lack of space, so the probe listens from such a collection until a second after the last one has ended. */
static void watch_exceptions(uint32_t id, uint32_t reason) {
    enum { NO_SPACE_FOR_SMALL = 5, NO_SPACE_FOR_LARGE = 6 };
    const int64_t under_way = INT64_MAX;
    if (id == DOTNET_GC_END) {
        if (__atomic_load_n(&probe.short_of_memory_at, __ATOMIC_RELAXED) == under_way)
            __atomic_store_n(&probe.short_of_memory_at, gctap_now(), __ATOMIC_RELAXED);
    } else if ((reason == NO_SPACE_FOR_SMALL || reason == NO_SPACE_FOR_LARGE) &&
               probe_wants(GCTAP_HOOK_OUT_OF_MEMORY)) {
        __atomic_store_n(&probe.short_of_memory_at, under_way, __ATOMIC_RELAXED);
        set_mask(CLR_MONITOR_EXCEPTIONS);
    }
}

static void stop_watching_exceptions(int64_t unless_since) {
    int64_t since = __atomic_load_n(&probe.short_of_memory_at, __ATOMIC_RELAXED);
    if (since == 0 || since > unless_since) return;
    if (__atomic_compare_exchange_n(&probe.short_of_memory_at, &since, 0, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        set_mask(0);
}

void dotnet_on_throw(uintptr_t exception) { dotnet_send_exception(probe.info, DOTNET_THROW, exception); }
void dotnet_on_catch(uintptr_t exception) { dotnet_send_exception(probe.info, DOTNET_CATCH, exception); }

/* A session cannot be changed from inside one of its events, so the probe has a thread for that. */
static void* follow_gctap(void* unused) {
    prctl(PR_SET_NAME, "gctap");
    probe_allowance searches = {0};
    for (int looks = 0, stays = 1; stays; looks += looks < FIRST_LOOKS) {
        sleep_ms(looks < FIRST_LOOKS ? FIRST_LOOK_EVERY_MS : LOOK_EVERY_MS);
        /* The runtime is still starting. */
        if (!__atomic_load_n(&probe.announced, __ATOMIC_ACQUIRE) || !lock_within(0)) continue;
        if (probe.connected && !probe.ended) follow_demand();
        stays = probe.has_thread = probe.connected && !probe.ended;
        const int64_t now = gctap_now();
        if (!probe.ended) stop_watching_exceptions(stays ? now - 1000000000 : INT64_MAX);
        if (stays && probe_can_afford(&searches, now) &&
            __atomic_exchange_n(&probe.may_have_new_threads, 0, __ATOMIC_RELAXED)) {
            dotnet_find_gc_threads();
            probe_spend(&searches, now, gctap_now() - now);
        }
        unlock();
    }
    return unused;
}

static void start_tracing(void) {
    set_level(INFORMATIONAL);
    pthread_t thread;
    if (probe.has_thread || pthread_create(&thread, NULL, follow_gctap, NULL) != 0) return;
    pthread_detach(thread);
    probe.has_thread = 1;
}

static int offer_ring(const char* address) {
    const uint64_t until_gctap_says = 1U << GCTAP_HOOK_UNAVAILABLE | 1U << GCTAP_HOOK_CPU_SAMPLE;
    probe.connected = probe_connect_at_once("dotnet", address, until_gctap_says);
    probe.looks_since_heartbeat = 0;
    return probe.connected;
}

static void announce(int attached) {
    if (!__atomic_exchange_n(&probe.announced, 1, __ATOMIC_ACQ_REL)) dotnet_send_process(probe.info, attached);
}

hresult dotnet_on_start(clr_info info) {
    if (probe.info != NULL || !probe_enabled("dotnet")) return cancel_activation;
    probe.info = info;
    if (set_mask(CLR_MONITOR_MODULE_LOADS) != 0 || !offer_ring(NULL)) {
        probe.info = NULL;
        return cancel_activation;
    }
    start_tracing();
    return 0;
}

/* The first module is the runtime's own library. The second comes once the heap and the collector's threads exist. */
void dotnet_on_module_loaded(void) {
    if (__atomic_add_fetch(&probe.modules_loaded, 1, __ATOMIC_RELAXED) != 2) return;
    set_mask(0);
    announce(0);
}

/* Whether the gctap that has the ring still reads it. This is asked on the runtime's thread for diagnostics. */
static int has_reader(void) {
    if (!probe.connected || probe.looks_since_heartbeat == LOOKS_UNTIL_ABSENT) return 0;
    const uint64_t heartbeat = load(&probe_source.ring->heartbeat);
    for (int looks = 0; looks < LOOKS_UNTIL_ABSENT && load(&probe_source.ring->closed) == 0; looks++) {
        if (load(&probe_source.ring->heartbeat) != heartbeat) return 1;
        sleep_ms(LOOK_EVERY_MS);
    }
    return 0;
}

static hresult attach_again(const char* address) {
    if (has_reader() || !lock_within(5000)) return (hresult)DOTNET_ALREADY_TRACED;
    if (!probe.ended) disconnect();
    const int connected = !probe.ended && offer_ring(address);
    if (connected) {
        dotnet_forget_modules();
        dotnet_send_process(probe.info, 1);
        start_tracing();
    }
    unlock();
    return (hresult)(connected ? DOTNET_ATTACHED_AGAIN : DOTNET_NO_GCTAP);
}

hresult dotnet_on_attach(clr_info info, const char* address) {
    if (probe.info != NULL) return attach_again(address);
    probe.info = info;
    if (set_mask(0) == 0 && offer_ring(address)) return 0;
    probe.info = NULL;
    return (hresult)DOTNET_NO_GCTAP;
}

void dotnet_on_attached(void) {
    announce(1);
    start_tracing();
}

/* The lock is held only while the runtime itself starts or stops a session. */
void dotnet_on_shutdown(void) {
    const int locked = lock_within(1000);
    probe.ended = 1;
    if (locked) unlock();
}

static uint32_t word_of(const void* payload, size_t size, size_t index) {
    uint32_t word = 0;
    if (size >= 4 * (index + 1)) memcpy(&word, (const char*)payload + 4 * index, sizeof word);
    return word;
}

/* The clocks of the collector's threads are read outside the suspension, since there can be many. */
static void read_cpu(dotnet_event_record* head, int ends_full_collection) {
    if (head->id == DOTNET_RESTART_BEGIN) dotnet_end_pause();
    if (!probe_wants(GCTAP_HOOK_CPU_SAMPLE)) return;
    if (head->id == DOTNET_SUSPEND_END) dotnet_begin_pause();
    const int is_end = head->id == DOTNET_RESTART_END || ends_full_collection;
    if (is_end || head->id == DOTNET_SUSPEND_BEGIN) head->gc_cpu = dotnet_gc_cpu();
    if (is_end) head->process_cpu = probe_clock(CLOCK_PROCESS_CPUTIME_ID);
}

void dotnet_on_event(uint32_t id, uint32_t version, const void* payload, size_t size) {
    enum { BACKGROUND = 1, OLDEST_GENERATION = 2 };
    switch (id) {
        case DOTNET_ALLOCATION_TICK: return dotnet_sample_allocation(probe.info, version, payload, size);
        case DOTNET_TRIGGERED: announce(0); return dotnet_send_trigger(probe.info, version, payload, size);
        case DOTNET_GC_START:
            /* Every session ends with EventPipe's own event of this number, which holds the command line. */
            if (version == 0) return;
            watch_exceptions(id, word_of(payload, size, 2));
            if (word_of(payload, size, 3) == BACKGROUND)
                __atomic_store_n(&probe.may_have_new_threads, 1, __ATOMIC_RELAXED);
            break;
        case DOTNET_MARK:
            if (!probe_wants(GCTAP_HOOK_CARD_CLEANING) && !probe_wants_detail(GCTAP_DETAIL_PHASES)) return;
            break;
        case DOTNET_GC_END: watch_exceptions(id, 0); break;
        case DOTNET_SUSPEND_BEGIN:
        case DOTNET_SUSPEND_END:
        case DOTNET_RESTART_BEGIN:
        case DOTNET_RESTART_END:
        case DOTNET_DYNAMIC:
        case DOTNET_HEAP_HISTORY:
        case DOTNET_GLOBAL_HISTORY: break;
        default: return;
    }
    dotnet_event_record head = {gctap_now(), (uint64_t)pthread_self(), .id = id, .version = version};
    head.gaps = load(&probe_source.ring->dropped) + load(&probe.breaks);
    read_cpu(&head, id == DOTNET_GC_END && word_of(payload, size, 1) == OLDEST_GENERATION);
    char* room = gctap_ring_reserve(probe_source.ring, probe_source.capacity, sizeof head + size);
    if (room == NULL) return;
    memcpy(room, &head, sizeof head);
    if (size > 0) memcpy(room + sizeof head, payload, size);
    gctap_ring_commit(room, DOTNET_RECORD_EVENT);
}
