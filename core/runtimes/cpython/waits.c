/* Finalizers and callbacks of weak references run inside a collection. One that waits lets go of the GIL, and the other
 * threads run meanwhile. CPython does not tell when that happens, so the kernel's counts of this thread stand in. */
#include "python.h"

#include <sys/resource.h>

typedef struct reading {
    int64_t time;
    int64_t cpu;
    long sleeps;
    long major_faults;
} reading;

static struct {
    int watching;
    int tid;
    reading last;
} waits;

static reading read_thread(int64_t now) {
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return (reading){now, probe_clock(CLOCK_THREAD_CPUTIME_ID), usage.ru_nvcsw, usage.ru_majflt};
}

/* Other threads' states can be freed at any time, so only this one's is read. */
static int has_other_threads(void) {
    void* own = py.PyThreadState_Get();
    return py.PyInterpreterState_ThreadHead(py.PyInterpreterState_Main()) != own || py.PyThreadState_Next(own) != NULL;
}

void cpython_watch_waits(int64_t now, int tid) {
    waits.watching = has_other_threads();
    /* A reading takes two system calls, so collections that come in quick succession share one. */
    if (!waits.watching || (tid == waits.tid && now - waits.last.time <= PROBE_LONG_PAUSE_NS)) return;
    waits.tid = tid;
    waits.last = read_thread(now);
}

int64_t cpython_time_waited(int64_t began, int64_t now) {
    if (!waits.watching || now - began <= PROBE_LONG_PAUSE_NS) return 0;
    const reading before = waits.last;
    waits.last = read_thread(now);
    /* A thread that only lost its processor, or waited for a page, has kept the GIL. */
    if (waits.last.sleeps == before.sleeps || waits.last.major_faults != before.major_faults) return 0;
    const int64_t waited = now - began - (waits.last.cpu - before.cpu);
    return waited > 0 ? waited : 0;
}
