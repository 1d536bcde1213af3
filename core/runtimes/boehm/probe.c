/* Turns libgc's events into gctap's. They come under the collector's lock, which guards this state too, and some come
 * while the world is stopped: nothing here may allocate.
 *
 * A pause is all the time for which a thread holds that lock to collect, as libgc's own log times it. Other threads
 * are stopped for the marking within it, and wait for the rest if they allocate. In incremental mode marking can run
 * out of time: the cycle is then concurrent, and has further pauses. */
#include "libgc.h"

#include <stdio.h>
#include <sys/auxv.h>
#include <sys/prctl.h>

#include "survey.h"

typedef struct named_thread {
    int tid;
    char name[16];
} named_thread;

static PROBE_THREAD_LOCAL named_thread self;
/* A collection that has been announced can be called off without a word, so it counts only once it gets to marking. */
static PROBE_THREAD_LOCAL struct { int64_t time, cpu; } announced;

static struct boehm_state {
    pid_t pid;     /* that this state belongs to */
    int inherited; /* the process is the child of a fork */
    int connected, cycles_seen;
    probe_helpers helpers;
    size_t helpers_sought;
    probe_allowance surveys;
    int64_t gc_cpu, allocated, last_duration, last_id;

    int in_cycle, full_mark, surveyed, whole_follows;
    probe_cycle cycle;
    named_thread requester;
    int64_t cycle_began, dirty_pages;

    int in_pause, marking, marked;
    int64_t began, own_cpu, helpers_cpu, used_before, survey_ns;

    /* Stopping threads write these. */
    int stopping;
    int64_t stop_began, waited, wait_sum;
    const named_thread* last;
    int64_t time_to_stop;
    named_thread last_copy;
} boehm;

static void name_self(void) {
    self.tid = probe_tid();
    prctl(PR_GET_NAME, self.name);
}

static gc_stats read_stats(void) {
    gc_stats stats;
    libgc.stats(&stats, sizeof stats);
    return stats;
}

static int is_incremental(void) { return libgc.incremental != NULL && libgc.incremental(); }

static const char not_incremental[] = "libgc tracks dirty pages only in incremental mode (GC_ENABLE_INCREMENTAL=1)";

/* libgc has no call that tells its heap's limit. This is the one from the environment, or 0. */
static int64_t maximum_heap_size(void) {
    const char* text = getenv("GC_MAXIMUM_HEAP_SIZE");
    if (text == NULL) return 0;
    static const char units[] = "kKmMgG";
    const char* suffix = text + strspn(text, "0123456789");
    if (suffix[0] == '\0') return probe_number(text);
    const char* unit = suffix[1] == '\0' ? strchr(units, suffix[0]) : NULL;
    return unit != NULL && probe_number(text) < INT32_MAX ? probe_number(text) << 10 * (1 + (unit - units) / 2) : 0;
}

static void announce(const gc_stats* stats) {
    static const char no_samples[] = "libgc has no sampler of allocations";
    const char* no_survey = libgc.has_survey ? NULL : "this build of libgc does not let its heap blocks be listed";
    const char* no_log = libgc.has_log ? NULL : "this build of libgc does not let its count of dirty pages be read";
    const probe_capability capabilities[] = {
        {"stop"},
        {"heap_regions", no_survey},
        {"residency", no_survey},
        {"alloc_contexts", no_survey},
        {"card_cleaning", no_log},
        {"last_thread", libgc.has_world ? NULL : "this build of libgc does not show its threads stopping"},
        {"stall", "libgc does not tell of the sweeping and marking that it makes an allocating thread do"},
        {"threads", "libgc does not count what each thread allocates"},
        {"card_refinement", "libgc does not clean pages between collections"},
        {"remembered_set", "libgc has no remembered set, only dirty pages"},
        {"buffers", "libgc does not count its thread-local free lists"},
        {"stacks"},
        {"sampling", no_samples},
        {"allocation_sample", no_samples},
        {"survivors", no_samples},
        {"memory_use", "libgc keeps no classes or buffers outside its heap"},
        {"phases", "gctap does not time the phases of libgc's pauses"},
        {"pause_waits", "gctap measures what pauses wait for only in a JVM"},
    };
    char version[24];
    snprintf(version, sizeof version, "%u.%u.%u", libgc.version >> 16, libgc.version >> 8 & 255, libgc.version & 255);
    gctap_process_start start;
    GCTAP_BEGIN(&start, GCTAP_HOOK_PROCESS_START, gctap_now());
    GCTAP_SET(&start, runtime, "Boehm");
    GCTAP_SET(&start, version, version);
    GCTAP_SET(&start, collector, "mark-sweep");
    GCTAP_SET(&start, title, probe_file_name((const char*)getauxval(AT_EXECFN)));
    gctap_gc_setting settings[2];
    size_t count = 0;
    if (libgc.free_space_divisor != NULL) {
        const int64_t usual = 3;
        const int64_t divisor = (int64_t)libgc.free_space_divisor();
        const int by_user = divisor != usual || getenv("GC_FREE_SPACE_DIVISOR") != NULL;
        settings[count++] = probe_setting("GC_FREE_SPACE_DIVISOR", divisor, by_user);
    }
    if (maximum_heap_size() > 0) {
        GCTAP_SET(&start, heap_max_bytes, maximum_heap_size());
        settings[count++] = probe_setting("GC_MAXIMUM_HEAP_SIZE", start.heap_max_bytes, 1);
    }
    GCTAP_SET_LIST(&start, settings, settings, count);
    GCTAP_SET(&start, unobserved_cycles, boehm.inherited ? 0 : (int64_t)stats->collections);
    probe_announce(&start, capabilities, PROBE_COUNT(capabilities));
}

/* A process connects at its first collection, so one that forks only to exec has no output of its own. */
static void follow_process(void) {
    const pid_t pid = getpid();
    if (pid == boehm.pid) return;
    const int inherited = boehm.pid != 0;
    boehm = (struct boehm_state){pid, inherited};
    /* A program can link several runtimes, and another may have started since libgc was found. */
    static int refused;
    refused = refused || (!inherited && probe_source.ring != NULL);
    if (refused || !probe_connect("boehm")) return;
    const gc_stats stats = read_stats();
    boehm.connected = 1;
    boehm.allocated = (int64_t)(stats.allocated_before + stats.allocated_since);
    announce(&stats);
}

static void follow_helpers(const gc_stats* stats) {
    if (stats->helpers == boehm.helpers_sought) return;
    boehm.helpers_sought = stats->helpers;
    probe_find_helpers(&boehm.helpers, "GC-marker", 0, (int)stats->helpers);
    probe_announce_helpers(&boehm.helpers);
}

/* Returns the bytes of large objects, or -1. A survey lengthens the pause, by at most a half or 5 ms. */
static int64_t survey_at(int at, const gc_stats* stats, int64_t time) {
    if (!boehm.surveyed) return -1;
    const int64_t began = gctap_now();
    const int64_t cpu = probe_clock(CLOCK_THREAD_CPUTIME_ID);
    const int64_t patience = boehm.last_duration / 2 > 5000000 ? boehm.last_duration / 2 : 5000000;
    const int64_t large_bytes = survey_take(&boehm.cycle, stats->heap, cpu + patience);
    if (large_bytes >= 0) survey_publish(&boehm.cycle, at, time);
    const int64_t cost = probe_clock(CLOCK_THREAD_CPUTIME_ID) - cpu;
    probe_spend(&boehm.surveys, began, cost);
    if (boehm.own_cpu > 0) boehm.own_cpu += cost;
    boehm.survey_ns += gctap_now() - began;
    boehm.surveyed = large_bytes >= 0;
    return large_bytes;
}

static int64_t used_of(const gc_stats* stats) { return (int64_t)(stats->heap - stats->free); }
static int64_t committed_of(const gc_stats* stats) { return (int64_t)(stats->heap - stats->unmapped); }

/* Returns how many spaces there are. A free block can take objects of either size, and counts with the small. */
static size_t describe_spaces(gctap_space spaces[2], const gc_stats* stats, int64_t large_bytes) {
    memset(spaces, 0, 2 * sizeof *spaces);
    GCTAP_SET(&spaces[0], name, large_bytes < 0 ? "heap" : "small objects");
    GCTAP_SET(&spaces[0], role, GCTAP_SPACE_TENURED);
    GCTAP_SET(&spaces[0], used_bytes, used_of(stats) - (large_bytes < 0 ? 0 : large_bytes));
    GCTAP_SET(&spaces[0], committed_bytes, committed_of(stats) - (large_bytes < 0 ? 0 : large_bytes));
    GCTAP_SET(&spaces[1], name, "large objects");
    GCTAP_SET(&spaces[1], role, GCTAP_SPACE_LARGE);
    GCTAP_SET(&spaces[1], used_bytes, large_bytes);
    GCTAP_SET(&spaces[1], committed_bytes, large_bytes);
    return large_bytes < 0 ? 1 : 2;
}

static void start_cycle(const gc_stats* stats, int whole) {
    name_self();
    boehm.requester = self;
    const int asked = whole && boehm_request != NULL;
    const int starting = asked && strcmp(boehm_request, "GC_init") == 0;
    boehm.cycle = (probe_cycle){(int64_t)stats->collections + 1,
                                GCTAP_SCOPE_GLOBAL,
                                "full",
                                "allocation",
                                GCTAP_TRIGGER_ALLOCATION,
                                0,
                                self.tid,
                                boehm.requester.name};
    /* The number of a collection that was abandoned is used again. */
    if (boehm.cycle.id <= boehm.last_id) boehm.cycle.id = boehm.last_id + 1;
    boehm.last_id = boehm.cycle.id;
    if (asked) boehm.cycle.cause = boehm_request;
    if (asked) boehm.cycle.trigger = starting ? GCTAP_TRIGGER_HEURISTIC : GCTAP_TRIGGER_PROGRAM;
    boehm_follow_demand();
    if (asked && !starting) boehm_send_callers(boehm.cycle.id);
    /* Finalizers run before the call returns, and can allocate enough for another collection. */
    if (asked) boehm_request = NULL;
    if (!whole && !boehm.full_mark) {
        boehm.cycle.scope = libgc.has_log ? GCTAP_SCOPE_LOCAL : GCTAP_SCOPE_UNKNOWN;
        boehm.cycle.kind = libgc.has_log ? "partial" : "incremental";
    }
    boehm.in_cycle = 1;
    boehm.full_mark = 0;
    boehm.dirty_pages = -1;
    boehm.cycle_began = boehm.began;
    boehm.surveyed = libgc.has_survey && probe_can_afford(&boehm.surveys, boehm.began) &&
                     (probe_wants(GCTAP_HOOK_HEAP_REGIONS) || probe_wants(GCTAP_HOOK_ALLOC_CONTEXTS) ||
                      probe_wants_detail(GCTAP_DETAIL_BUFFERS));
    /* A program turns incremental mode on after the collection that starts libgc. */
    if (++boehm.cycles_seen == 2 && !is_incremental()) probe_withdraw("card_cleaning", not_incremental);
    probe_start_cycle(&boehm.cycle, boehm.began);
}

static int64_t own_cpu(void) { return probe_wants(GCTAP_HOOK_CPU_SAMPLE) ? probe_clock(CLOCK_THREAD_CPUTIME_ID) : 0; }

static void start_pause(void) {
    const gc_stats stats = read_stats();
    const int whole = announced.time != 0;
    boehm.began = whole ? announced.time : gctap_now();
    boehm.own_cpu = whole ? announced.cpu : own_cpu();
    announced.time = 0;
    follow_helpers(&stats);
    boehm.helpers_cpu = boehm.own_cpu > 0 ? probe_helpers_cpu(&boehm.helpers) : 0;
    boehm.in_pause = 1;
    boehm.marking = boehm.marked = 0;
    boehm.survey_ns = 0;
    boehm.time_to_stop = -1;
    boehm.used_before = used_of(&stats);

    int64_t large_bytes = -1;
    if (!boehm.in_cycle) {
        start_cycle(&stats, whole);
        large_bytes = survey_at(GCTAP_AT_START, &stats, boehm.began);
    } else if (whole) {
        /* A call for a whole collection first finishes the incremental one. Its own follows at once. */
        boehm.whole_follows = 1;
    }
    gctap_space spaces[2];
    const int64_t allocated = (int64_t)(stats.allocated_before + stats.allocated_since);
    gctap_pause_start pause;
    PROBE_BEGIN_CYCLE(&pause, GCTAP_HOOK_PAUSE_START, boehm.began, &boehm.cycle);
    GCTAP_SET_LIST(&pause, spaces, spaces, describe_spaces(spaces, &stats, large_bytes));
    GCTAP_SET(&pause, heap_used_bytes, used_of(&stats));
    GCTAP_SET(&pause, heap_committed_bytes, committed_of(&stats));
    if (allocated >= boehm.allocated) GCTAP_SET(&pause, allocated_bytes, allocated - boehm.allocated);
    boehm.allocated = allocated;
    probe_publish(&pause.event);
}

static void describe_stopping(gctap_pause_end* pause) {
    if (boehm.time_to_stop < 0) return;
    GCTAP_SET(pause, time_to_stop_ns, boehm.time_to_stop);
    if (!libgc.has_world || !probe_wants_detail(GCTAP_DETAIL_LAST_THREAD)) return;
    GCTAP_SET(pause, threads_waited, boehm.waited);
    if (boehm.waited == 0) return;
    GCTAP_SET(pause, mean_time_to_stop_ns, boehm.wait_sum / boehm.waited);
    GCTAP_SET(pause, last_tid, boehm.last_copy.tid);
    GCTAP_SET(pause, last_thread, boehm.last_copy.name);
}

static void end_cycle(const gctap_pause_end* pause, int64_t now) {
    if (pause != NULL && boehm.dirty_pages >= 0 && is_incremental()) {
        gctap_card_cleaning cards;
        PROBE_BEGIN_MOMENT(&cards, GCTAP_HOOK_CARD_CLEANING, now, &boehm.cycle, GCTAP_AT_END);
        GCTAP_SET(&cards, counted, "dirty pages");
        GCTAP_SET(&cards, cards, boehm.dirty_pages);
        probe_publish(&cards.event);
    }
    probe_end_cycle(&boehm.cycle, boehm.cycle_began, now, pause);
    boehm.in_cycle = 0;
}

static void end_pause(int collected) {
    const gc_stats stats = read_stats();
    const int64_t work_ended = gctap_now();
    boehm.last_duration = work_ended - boehm.began - boehm.survey_ns;
    boehm.in_pause = 0;
    if (!collected && is_incremental()) boehm.cycle.concurrent = 1;
    const int64_t large_bytes = collected ? survey_at(GCTAP_AT_END, &stats, work_ended) : -1;

    gctap_space spaces[2];
    gctap_pause_end pause;
    PROBE_BEGIN_CYCLE(&pause, GCTAP_HOOK_PAUSE_END, work_ended, &boehm.cycle);
    describe_stopping(&pause);
    GCTAP_SET(&pause, duration_ns, boehm.last_duration);
    GCTAP_SET(&pause, stopped_from_ns, boehm.began);
    GCTAP_SET(&pause, stopped_ns, gctap_now() - boehm.began);
    GCTAP_SET_LIST(&pause, spaces, spaces, describe_spaces(spaces, &stats, large_bytes));
    GCTAP_SET(&pause, heap_before_bytes, boehm.used_before);
    GCTAP_SET(&pause, heap_used_bytes, used_of(&stats));
    GCTAP_SET(&pause, heap_committed_bytes, committed_of(&stats));
    if (boehm.own_cpu > 0) {
        const int64_t cpu = probe_clock(CLOCK_THREAD_CPUTIME_ID) - boehm.own_cpu + probe_helpers_cpu(&boehm.helpers) -
                            boehm.helpers_cpu;
        GCTAP_SET(&pause, gc_cpu_ns, cpu > 0 ? cpu : 0);
        boehm.gc_cpu += pause.gc_cpu_ns;
        probe_publish_cpu(work_ended, probe_clock(CLOCK_PROCESS_CPUTIME_ID), boehm.gc_cpu);
    }
    probe_publish(&pause.event);
    if (collected || !is_incremental()) end_cycle(collected ? &pause : NULL, work_ended);
    if (collected && boehm.whole_follows) {
        boehm.whole_follows = 0;
        announced.cpu = own_cpu();
        announced.time = gctap_now();
    }
}

void boehm_on_sem_post(void) {
    if (!__atomic_load_n(&boehm.stopping, __ATOMIC_ACQUIRE)) return;
    name_self();
    __atomic_add_fetch(&boehm.waited, 1, __ATOMIC_RELAXED);
    __atomic_add_fetch(&boehm.wait_sum, gctap_now() - boehm.stop_began, __ATOMIC_RELAXED);
    __atomic_store_n(&boehm.last, &self, __ATOMIC_RELEASE);
}

void boehm_on_dirty_pages(unsigned long pages) {
    boehm.dirty_pages = (boehm.dirty_pages > 0 ? boehm.dirty_pages : 0) + (int64_t)pages;
}

void boehm_on_full_mark(void) { boehm.full_mark = 1; }

void boehm_end_request(void) {
    boehm_request = NULL;
    announced.time = 0;
}

void boehm_on_event(int event) {
    if (event == GC_EVENT_START || (!boehm.in_pause && announced.time == 0 && event != GC_EVENT_END)) follow_process();
    if (!boehm.connected) return;
    switch (event) {
        case GC_EVENT_START:
            announced.cpu = own_cpu();
            announced.time = gctap_now();
            break;
        case GC_EVENT_PRE_STOP_WORLD:
            if (!boehm.in_pause) start_pause();
            boehm.waited = boehm.wait_sum = 0;
            boehm.stop_began = gctap_now();
            __atomic_store_n(&boehm.stopping, probe_wants_detail(GCTAP_DETAIL_LAST_THREAD), __ATOMIC_RELEASE);
            break;
        case GC_EVENT_POST_STOP_WORLD:
            boehm.time_to_stop = gctap_now() - boehm.stop_began;
            __atomic_store_n(&boehm.stopping, 0, __ATOMIC_RELEASE);
            if (boehm.waited > 0) boehm.last_copy = *boehm.last;
            break;
        case GC_EVENT_MARK_START:
            /* Without threads there is no world to stop, and no event for marking that ran out of time. The pause
             * is then left out, as its end is not known. */
            if (!boehm.in_pause || boehm.marking) start_pause();
            boehm.marking = 1;
            break;
        case GC_EVENT_MARK_END: boehm.marked = 1; break;
        case GC_EVENT_POST_START_WORLD:
            if (boehm.in_pause && !boehm.marked) end_pause(0);
            break;
        case GC_EVENT_RECLAIM_END:
            if (boehm.in_pause) end_pause(1);
            break;
        case GC_EVENT_END: announced.time = 0; break;
        default: break;
    }
}

__attribute__((destructor)) static void explain_missing_pages(void) {
    if (boehm.connected && boehm.cycles_seen < 2 && boehm.pid == getpid() && !is_incremental()) {
        probe_withdraw("card_cleaning", not_incremental);
    }
}
