#include "probe.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "reach.h"

gctap_source probe_source;
static pid_t connected_pid;

static struct {
    int read;
    char address[GCTAP_TOKEN_LENGTH + sizeof(struct sockaddr_un)];
    char fallback[GCTAP_TOKEN_LENGTH + sizeof(struct sockaddr_un)];
    char only[24];
    char filters[8];
} settings;

/* What the child of a fork keeps of its parent's connection. */
static struct {
    int64_t time; /* of the fork; 0 in a process that is no such child */
    int64_t cpu;  /* that the child had used by that time */
    uint64_t hooks, details;
} forked;

static void keep_variable(char* copy, size_t size, const char* name) {
    const char* value = getenv(name);
    if (value != NULL && strlen(value) < size) memcpy(copy, value, strlen(value) + 1);
}

int probe_enabled(const char* runtime) {
    if (!settings.read) {
        keep_variable(settings.address, sizeof settings.address, GCTAP_ADDRESS_VARIABLE);
        keep_variable(settings.fallback, sizeof settings.fallback, PROBE_FALLBACK_VARIABLE);
        keep_variable(settings.only, sizeof settings.only, "GCTAP_ONLY");
        keep_variable(settings.filters, sizeof settings.filters, PROBE_FILTERS_VARIABLE);
        settings.read = 1;
    }
    return dlopen != NULL && settings.address[0] != '\0' &&
           (settings.only[0] == '\0' || strcmp(settings.only, runtime) == 0);
}

void probe_leave_parent(void) {
    if (probe_source.ring == NULL && forked.time == 0) return;
    forked.time = gctap_now();
    forked.cpu = 0;
    if (probe_source.ring == NULL) return;
    forked.hooks = probe_source.ring->hooks;
    forked.details = probe_source.ring->details;
    gctap_disconnect(&probe_source);
}

/* Sends the hello, with `memory`, unless that would mean waiting. */
static int offer_ring(const char* address, const char* runtime, int memory) {
    if (strlen(address) <= GCTAP_TOKEN_LENGTH + 1) return 0;
    const char* name = address + GCTAP_TOKEN_LENGTH + 1;
    struct sockaddr_un peer = {AF_UNIX};
    const size_t length = strnlen(name, sizeof peer.sun_path);
    memcpy(peer.sun_path, name, length);
    if (name[0] == '@') peer.sun_path[0] = '\0';
    gctap_hello hello = {GCTAP_ABI_MAJOR, GCTAP_ABI_MINOR};
    memcpy(hello.token, address, GCTAP_TOKEN_LENGTH);
    snprintf(hello.adapter, sizeof hello.adapter, "%s", runtime);
    const int channel = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (channel < 0) return 0;
    const socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
    const int sent = connect(channel, (const struct sockaddr*)&peer, size) == 0 &&
                     gctap_pass(channel, 1, &hello, sizeof hello, &memory);
    close(channel);
    return sent;
}

/* Until gctap takes the ring up, it holds the demand that the parent had. */
static int connect_without_waiting(const char* runtime) {
    const size_t size = GCTAP_RING_HEADER_BYTES + PROBE_RING_BYTES;
    /* Growing a file past this limit raises SIGXFSZ. */
    struct rlimit largest_file;
    if (getrlimit(RLIMIT_FSIZE, &largest_file) != 0 || largest_file.rlim_cur < size) return 0;
    const int memory = (int)syscall(SYS_memfd_create, "gctap-ring", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (memory < 0) return 0;
    const int sealed = ftruncate(memory, (off_t)size) == 0 &&
                       fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0;
    gctap_ring* ring = sealed ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0) : MAP_FAILED;
    if (ring != MAP_FAILED) {
        *ring = (gctap_ring){PROBE_RING_BYTES, forked.hooks, forked.details};
        probe_source = (gctap_source){ring, PROBE_RING_BYTES};
        if (!offer_ring(settings.address, runtime, memory) && !offer_ring(settings.fallback, runtime, memory)) {
            gctap_disconnect(&probe_source);
        }
    }
    close(memory);
    return probe_source.ring != NULL;
}

/* A filter of system calls may kill a process for that, as systemd's does without @ipc. */
static int may_make_memory_file(void) {
    if (prctl(PR_GET_SECCOMP) == 0) return 1;
    static const char label[] = "Seccomp_filters:\t";
    char status[4096];
    const int file = settings.filters[0] != '\0' ? open("/proc/self/status", O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0) return 0;
    const ssize_t length = read(file, status, sizeof status - 1);
    close(file);
    status[length > 0 ? length : 0] = '\0';
    const char* line = strstr(status, label);
    return line != NULL && probe_number(line + strlen(label)) == probe_number(settings.filters);
}

int probe_connect(const char* runtime) {
    if (probe_source.ring != NULL) {
        /* The fork went unnoticed, so the child is watched from now. */
        probe_leave_parent();
        forked.cpu = probe_clock(CLOCK_PROCESS_CPUTIME_ID);
    }
    connected_pid = getpid();
    if (forked.time != 0 && may_make_memory_file()) return connect_without_waiting(runtime);
    return reach_gctap(&probe_source, settings.address, settings.fallback, runtime);
}

int probe_connect_at_once(const char* runtime, const char* address, uint64_t hooks) {
    if (address != NULL) {
        snprintf(settings.address, sizeof settings.address, "%s", address);
        settings.fallback[0] = '\0';
    }
    connected_pid = getpid();
    forked.hooks = hooks;
    return connect_without_waiting(runtime);
}

/* Reads a `comm` file, which holds the name of a process or a thread. */
static int read_name(const char* path, char name[17]) {
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return 0;
    const ssize_t length = read(file, name, 16);
    close(file);
    if (length > 0) name[length - 1] = '\0';
    return length > 0;
}

void* probe_symbol(void* library, const char* name) {
    void* symbol = dlsym(library, name);
    if (symbol == NULL) dlerror();
    return symbol;
}

/* Not gctap_publish, which encodes an event with a list of spaces twice. */
static void publish_always(const gctap_event* event) {
    unsigned char usual[1024];
    const size_t size = gctap_encode(event, usual, sizeof usual);
    void* room = gctap_ring_reserve(probe_source.ring, probe_source.capacity, size);
    if (room == NULL) return;
    if (size <= sizeof usual) {
        memcpy(room, usual, size);
    } else {
        gctap_encode(event, room, size);
    }
    gctap_ring_commit(room, event->hook);
}

void probe_publish(const gctap_event* event) {
    if (probe_wants(event->hook)) publish_always(event);
}

void probe_announce(gctap_process_start* start, const probe_capability* capabilities, size_t count) {
    static const probe_capability always[] = {
        {"cycle_start"}, {"cycle_end"}, {"pause_start"}, {"pause_end"}, {"cpu_sample"}, {"requester"}, {"local_cycles"},
    };
    gctap_capability list[32];
    size_t size = 0;
    memset(list, 0, sizeof list);
    for (; size < PROBE_COUNT(always) + count && size < PROBE_COUNT(list); size++) {
        const probe_capability* each =
            size < PROBE_COUNT(always) ? &always[size] : &capabilities[size - PROBE_COUNT(always)];
        GCTAP_SET(&list[size], name, each->name);
        if (each->reason != NULL) GCTAP_SET(&list[size], reason, each->reason);
    }
    GCTAP_SET_LIST(start, capabilities, list, size);
    gctap_process_start whole = *start;
    start->capabilities = (gctap_list){NULL, 0, 0};
    /* A process that does not wait for gctap can be gone before gctap reads these from outside. */
    char command[17];
    if (!GCTAP_HAS(&whole, command) && read_name("/proc/self/comm", command)) GCTAP_SET(&whole, command, command);
    GCTAP_SET(&whole, parent_pid, getppid());
    if (forked.time != 0) whole.event.time_ns = forked.time;
    probe_publish(&whole.event);
    /* The program does not wait for gctap's own first reading, so the count of CPU time begins with this one. */
    probe_publish_cpu(whole.event.time_ns, forked.time != 0 ? forked.cpu : probe_clock(CLOCK_PROCESS_CPUTIME_ID), 0);
}

void probe_announce_blind(gctap_process_start* start, const char* reason) {
    static const char* const hooks[] = {"cycle_start", "cycle_end",  "pause_start", "pause_end",    "stop",
                                        "stall",       "cpu_sample", "threads",     "out_of_memory"};
    gctap_capability list[PROBE_COUNT(hooks)];
    memset(list, 0, sizeof list);
    size_t count = 0;
    for (; count < PROBE_COUNT(hooks); count++) {
        GCTAP_SET(&list[count], name, hooks[count]);
        GCTAP_SET(&list[count], reason, reason);
    }
    GCTAP_SET_LIST(start, capabilities, list, count);
    probe_publish(&start->event);
    start->capabilities = (gctap_list){NULL, 0, 0};
}

void probe_publish_fatal_refusal(const char* message) {
    gctap_out_of_memory failure;
    GCTAP_BEGIN(&failure, GCTAP_HOOK_OUT_OF_MEMORY, gctap_now());
    GCTAP_SET(&failure, memory, GCTAP_MEMORY_NATIVE);
    GCTAP_SET(&failure, message, message);
    GCTAP_SET(&failure, fatal, 1);
    probe_publish(&failure.event);
}

void probe_withdraw(const char* hook, const char* reason) {
    gctap_unavailable news;
    GCTAP_BEGIN(&news, GCTAP_HOOK_UNAVAILABLE, gctap_now());
    GCTAP_SET(&news, name, hook);
    GCTAP_SET(&news, reason, reason);
    probe_publish(&news.event);
}

gctap_gc_setting probe_setting(const char* name, int64_t number, int by_user) {
    gctap_gc_setting setting = {0};
    GCTAP_SET(&setting, name, name);
    GCTAP_SET(&setting, number, number);
    GCTAP_SET(&setting, chosen_by, by_user ? GCTAP_CHOOSER_USER : GCTAP_CHOOSER_RUNTIME);
    return setting;
}

static char* append_name(char* end, const char* name, size_t length) {
    if (length > 0) memcpy(end, name, length);
    end[length] = '\0';
    return end + length + 1;
}

int probe_add_frame(probe_stack* stack, const char* function, const char* file, int64_t line) {
    const size_t function_length = function != NULL ? strnlen(function, PROBE_LONGEST_NAME) : 0;
    const size_t file_length = file != NULL ? strnlen(file, PROBE_LONGEST_NAME) : 0;
    const probe_frame head = {(uint64_t)line};
    const size_t size = sizeof head + function_length + file_length + 2;
    if (stack->size + size > sizeof stack->bytes) return 0;
    char* frame = memcpy(stack->bytes + stack->size, &head, sizeof head);
    append_name(append_name(frame + sizeof head, function, function_length), file, file_length);
    stack->size += size;
    return 1;
}

void* probe_reserve_spare(size_t size) {
    gctap_ring* ring = probe_source.ring;
    const uint64_t read = __atomic_load_n(&ring->read, __ATOMIC_ACQUIRE);
    const uint64_t unread = __atomic_load_n(&ring->written, __ATOMIC_RELAXED) - read;
    if (size > GCTAP_RING_MAX_RECORD || unread + size > probe_source.capacity / 2) return NULL;
    return gctap_ring_reserve(ring, probe_source.capacity, size);
}

void probe_send_stack(uint32_t type, const void* head, size_t size, const probe_stack* stack) {
    char* room = probe_reserve_spare(size + stack->size);
    if (room == NULL) return;
    memcpy(room, head, size);
    memcpy(room + size, stack->bytes, stack->size);
    gctap_ring_commit(room, type);
}

void probe_start_cycle(const probe_cycle* cycle, int64_t time) {
    if (!probe_wants(GCTAP_HOOK_CYCLE_START)) return;
    gctap_cycle_start start;
    PROBE_BEGIN_CYCLE(&start, GCTAP_HOOK_CYCLE_START, time, cycle);
    probe_publish(&start.event);
}

void probe_end_cycle(const probe_cycle* cycle, int64_t began, int64_t time, const gctap_pause_end* pause) {
    gctap_cycle_end end;
    PROBE_BEGIN_CYCLE(&end, GCTAP_HOOK_CYCLE_END, time, cycle);
    GCTAP_SET(&end, duration_ns, time - began);
    GCTAP_SET(&end, outcome, pause != NULL ? GCTAP_OUTCOME_COMPLETE : GCTAP_OUTCOME_ABANDONED);
    if (pause != NULL) {
        if (GCTAP_HAS(pause, heap_before_bytes)) GCTAP_SET(&end, heap_before_bytes, pause->heap_before_bytes);
        if (GCTAP_HAS(pause, heap_used_bytes)) GCTAP_SET(&end, heap_used_bytes, pause->heap_used_bytes);
        if (GCTAP_HAS(pause, heap_committed_bytes)) GCTAP_SET(&end, heap_committed_bytes, pause->heap_committed_bytes);
    }
    probe_publish(&end.event);
}

int probe_tid(void) { return (int)syscall(SYS_gettid); }

int64_t probe_clock(clockid_t clock) {
    struct timespec time = {0, 0};
    clock_gettime(clock, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

/* By the kernel's number for that clock, which libc makes only from a pthread_t. */
int64_t probe_thread_cpu(int tid) { return probe_clock((clockid_t)(~(unsigned)tid << 3 | 6)); }

void probe_stopwatch_read(probe_stopwatch* watch, int64_t now) {
    watch->read_at = now;
    watch->thread = probe_clock(CLOCK_THREAD_CPUTIME_ID);
    watch->process = probe_clock(CLOCK_PROCESS_CPUTIME_ID);
}

void probe_publish_cpu(int64_t time, int64_t process_ns, int64_t gc_ns) {
    gctap_cpu_sample reading;
    GCTAP_BEGIN(&reading, GCTAP_HOOK_CPU_SAMPLE, time);
    GCTAP_SET(&reading, gc_cpu_ns, gc_ns);
    GCTAP_SET(&reading, mutator_cpu_ns, process_ns > gc_ns ? process_ns - gc_ns : 0);
    probe_publish(&reading.event);
}

/* The parent may reap this process before gctap can read its clock. */
__attribute__((destructor)) static void publish_last_cpu(void) {
    if (!probe_wants(GCTAP_HOOK_CPU_SAMPLE) || connected_pid != getpid()) return;
    const int64_t total = probe_clock(CLOCK_PROCESS_CPUTIME_ID);
    gctap_cpu_sample reading;
    GCTAP_BEGIN(&reading, GCTAP_HOOK_CPU_SAMPLE, gctap_now());
    GCTAP_SET(&reading, at, GCTAP_AT_EXIT);
    GCTAP_SET(&reading, mutator_cpu_ns, total);
    probe_publish(&reading.event);
}

static int name_begins_with(int tid, const char* prefix) {
    char path[48];
    char name[17];
    snprintf(path, sizeof path, "/proc/self/task/%d/comm", tid);
    return read_name(path, name) && strncmp(name, prefix, strlen(prefix)) == 0;
}

/* Without readdir, which allocates: the caller may hold the lock of a collector that has replaced malloc. */
void probe_find_helpers(probe_helpers* helpers, const char* prefix, int skipped, int most) {
    struct entry {
        uint64_t inode;
        int64_t offset;
        unsigned short size;
        unsigned char type;
        char name[];
    };
    _Alignas(struct entry) char entries[1024];
    if (most > (int)PROBE_COUNT(helpers->tids)) most = PROBE_COUNT(helpers->tids);
    helpers->count = 0;
    const int folder = open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return;
    for (long size; helpers->count < most && (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size && helpers->count < most;) {
            const struct entry* entry = (const struct entry*)(const void*)(entries + at);
            at += entry->size;
            const int tid = (int)probe_number(entry->name);
            if (tid > 0 && name_begins_with(tid, prefix) && skipped-- <= 0) helpers->tids[helpers->count++] = tid;
        }
    }
    close(folder);
}

int64_t probe_helpers_cpu(const probe_helpers* helpers) {
    int64_t total = 0;
    for (int i = 0; i < helpers->count; i++) total += probe_thread_cpu(helpers->tids[i]);
    return total;
}

void probe_list_helpers(const probe_helpers* helpers, gctap_thread* threads) {
    for (int i = 0; i < helpers->count; i++) {
        memset(&threads[i], 0, sizeof threads[i]);
        GCTAP_SET(&threads[i], id, (INT64_C(1) << 32) + helpers->tids[i]);
        GCTAP_SET(&threads[i], tid, helpers->tids[i]);
        GCTAP_SET(&threads[i], role, GCTAP_THREAD_GC);
    }
}

void probe_announce_helpers(const probe_helpers* helpers) {
    gctap_thread threads[PROBE_COUNT(helpers->tids)];
    probe_list_helpers(helpers, threads);
    gctap_threads event;
    GCTAP_BEGIN(&event, GCTAP_HOOK_THREADS, gctap_now());
    GCTAP_SET(&event, at, GCTAP_AT_TICK);
    GCTAP_SET_LIST(&event, threads, threads, helpers->count);
    publish_always(&event.event);
}

void* probe_map(size_t size) {
    void* memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory != MAP_FAILED ? memory : NULL;
}
