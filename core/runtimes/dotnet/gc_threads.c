/* Counts the CPU time of collecting. Workstation GC collects on the thread that allocates; server GC and background
 * collections have threads of their own, and the latter's come and go. */
#include "runtimes/dotnet/gc_threads.h"

#include <sys/prctl.h>

static const char server_name[] = ".NET Server GC";
static const char background_name[] = ".NET BGC";

static struct {
    int locked; /* guards all but the last two fields; nobody waits for it */
    int count;
    struct {
        int tid;
        int64_t cpu;
    } threads[512];
    int64_t of_ended_threads;
    int64_t of_all_threads; /* as last read */
    /* Only one thread at a time can have the program suspended, and so use these. */
    struct {
        int tid;
        int64_t cpu_at_start;
    } collecting_mutator;
    int64_t of_mutators;
} gc;

static int try_lock(void) { return !__atomic_exchange_n(&gc.locked, 1, __ATOMIC_ACQUIRE); }
static void unlock(void) { __atomic_store_n(&gc.locked, 0, __ATOMIC_RELEASE); }

static void add_threads(const int* tids, int count) {
    if (!try_lock()) return;
    for (const int* tid = tids; tid < tids + count; tid++) {
        int at = 0;
        while (at < gc.count && gc.threads[at].tid != *tid) at++;
        if (at < gc.count || at == (int)PROBE_COUNT(gc.threads)) continue;
        gc.threads[gc.count].tid = *tid;
        gc.threads[gc.count++].cpu = 0;
    }
    unlock();
}

static int find_named(const char* name) {
    probe_helpers found;
    probe_find_helpers(&found, name, 0, PROBE_COUNT(found.tids));
    add_threads(found.tids, found.count);
    if (found.count > 0) probe_announce_helpers(&found);
    return found.count;
}

int dotnet_find_gc_threads(void) {
    find_named(background_name);
    return find_named(server_name) > 0;
}

void dotnet_begin_pause(void) {
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    if (strcmp(name, server_name) == 0) return;
    const int tid = probe_tid();
    if (strcmp(name, background_name) == 0) return add_threads(&tid, 1);
    gc.collecting_mutator.tid = tid;
    gc.collecting_mutator.cpu_at_start = probe_clock(CLOCK_THREAD_CPUTIME_ID);
}

void dotnet_end_pause(void) {
    if (gc.collecting_mutator.tid == 0) return;
    const int64_t spent = probe_thread_cpu(gc.collecting_mutator.tid) - gc.collecting_mutator.cpu_at_start;
    if (spent > 0) __atomic_add_fetch(&gc.of_mutators, spent, __ATOMIC_RELAXED);
    gc.collecting_mutator.tid = 0;
}

int64_t dotnet_gc_cpu(void) {
    if (try_lock()) {
        int64_t living = 0;
        for (int at = gc.count - 1; at >= 0; at--) {
            const int64_t cpu = probe_thread_cpu(gc.threads[at].tid);
            if (cpu > 0) {
                living += gc.threads[at].cpu = cpu;
            } else {
                gc.of_ended_threads += gc.threads[at].cpu;
                gc.threads[at] = gc.threads[--gc.count];
            }
        }
        __atomic_store_n(&gc.of_all_threads, gc.of_ended_threads + living, __ATOMIC_RELAXED);
        unlock();
    }
    return __atomic_load_n(&gc.of_all_threads, __ATOMIC_RELAXED) + __atomic_load_n(&gc.of_mutators, __ATOMIC_RELAXED);
}
