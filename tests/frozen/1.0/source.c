/* A source as release 1.0 let it be written. It publishes three cycles whose pauses take 1, 2 and 3 ms. */
#include <gctap/source.h>

static gctap_source tap;

static void announce(void) {
    static const char* const hooks[] = {"cycle_start", "pause_start", "pause_end", "cycle_end", "last_thread"};
    gctap_capability given[5] = {{0}};
    for (int index = 0; index < 5; index++) GCTAP_SET(&given[index], name, hooks[index]);
    gctap_process_start start;
    GCTAP_BEGIN(&start, GCTAP_HOOK_PROCESS_START, gctap_now());
    GCTAP_SET(&start, runtime, "frozen");
    GCTAP_SET_LIST(&start, capabilities, given, 5);
    gctap_publish(&tap, &start.event);
}

static void collect(int64_t cycle) {
    const struct timespec work = {0, cycle * 1000000};
    gctap_cycle_start start;
    GCTAP_BEGIN(&start, GCTAP_HOOK_CYCLE_START, gctap_now());
    GCTAP_SET(&start, cycle, cycle);
    gctap_publish(&tap, &start.event);

    gctap_pause_start stopped;
    GCTAP_BEGIN(&stopped, GCTAP_HOOK_PAUSE_START, gctap_now());
    GCTAP_SET(&stopped, cycle, cycle);
    gctap_publish(&tap, &stopped.event);
    nanosleep(&work, NULL);

    gctap_space spaces[2] = {{0}};
    GCTAP_SET(&spaces[0], name, "young");
    GCTAP_SET(&spaces[0], used_bytes, 0);
    GCTAP_SET(&spaces[1], name, "old");
    GCTAP_SET(&spaces[1], used_bytes, 1000 * cycle);
    gctap_pause_end pause;
    GCTAP_BEGIN(&pause, GCTAP_HOOK_PAUSE_END, gctap_now());
    GCTAP_SET(&pause, cycle, cycle);
    GCTAP_SET(&pause, cause, "on purpose");
    GCTAP_SET(&pause, duration_ns, work.tv_nsec);
    GCTAP_SET_LIST(&pause, spaces, spaces, 2);
    if (gctap_wants_detail(&tap, GCTAP_DETAIL_LAST_THREAD)) GCTAP_SET(&pause, last_thread, "main");
    gctap_publish(&tap, &pause.event);

    gctap_cycle_end end;
    GCTAP_BEGIN(&end, GCTAP_HOOK_CYCLE_END, gctap_now());
    GCTAP_SET(&end, cycle, cycle);
    GCTAP_SET(&end, duration_ns, work.tv_nsec);
    gctap_publish(&tap, &end.event);
}

int main(void) {
    if (!gctap_connect(&tap)) return 1;
    announce();
    for (int64_t cycle = 1; cycle <= 3; cycle++) collect(cycle);
    gctap_disconnect(&tap);
}
