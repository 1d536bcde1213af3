/* A source as release 1.2 let it be written. It publishes three cycles whose pauses take 1, 2 and 3 ms, with a phase
 * and a sample of allocations for each, and then stalls, names a holder and runs out of memory. */
#include <gctap/source.h>

static gctap_source tap;

static void announce(void) {
    static const char* const hooks[] = {"cycle_start",   "pause_start", "pause_end",   "cycle_end",
                                        "last_thread",   "phases",      "sampling",    "allocation_sample",
                                        "out_of_memory", "stall",       "heap_holders"};
    gctap_capability given[11] = {{0}};
    for (int index = 0; index < 11; index++) GCTAP_SET(&given[index], name, hooks[index]);
    gctap_process_start start;
    GCTAP_BEGIN(&start, GCTAP_HOOK_PROCESS_START, gctap_now());
    GCTAP_SET(&start, runtime, "frozen");
    GCTAP_SET_LIST(&start, capabilities, given, 11);
    gctap_gc_setting setting = {0};
    GCTAP_SET(&setting, name, "limit");
    GCTAP_SET(&setting, number, 4096);
    GCTAP_SET(&setting, chosen_by, GCTAP_CHOOSER_USER);
    GCTAP_SET_LIST(&start, settings, &setting, 1);
    gctap_publish(&tap, &start.event);
}

static void allocate(int64_t bytes) {
    if (!gctap_wants_detail(&tap, GCTAP_DETAIL_SAMPLING)) return;
    gctap_stack_frame frame = {0};
    GCTAP_SET(&frame, function, "allocate");
    GCTAP_SET(&frame, line, 7);
    gctap_allocation_sample sample;
    GCTAP_BEGIN(&sample, GCTAP_HOOK_ALLOCATION_SAMPLE, gctap_now());
    GCTAP_SET(&sample, bytes, bytes);
    GCTAP_SET_LIST(&sample, stack, &frame, 1);
    gctap_publish(&tap, &sample.event);
}

static void run_out(void) {
    gctap_stall stall;
    GCTAP_BEGIN(&stall, GCTAP_HOOK_STALL, gctap_now());
    GCTAP_SET(&stall, duration_ns, 1000);
    GCTAP_SET(&stall, reason, GCTAP_STALL_ALLOCATION);
    gctap_publish(&tap, &stall.event);

    gctap_holder holder = {0};
    GCTAP_SET(&holder, name, "cache");
    GCTAP_SET(&holder, retained_bytes, 3000);
    GCTAP_SET(&holder, elements, 3);
    gctap_heap_holders heap;
    GCTAP_BEGIN(&heap, GCTAP_HOOK_HEAP_HOLDERS, gctap_now());
    GCTAP_SET_LIST(&heap, holders, &holder, 1);
    gctap_publish(&tap, &heap.event);

    gctap_out_of_memory failure;
    GCTAP_BEGIN(&failure, GCTAP_HOOK_OUT_OF_MEMORY, gctap_now());
    GCTAP_SET(&failure, memory, GCTAP_MEMORY_HEAP);
    GCTAP_SET(&failure, fatal, 1);
    gctap_publish(&tap, &failure.event);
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
    gctap_pause_phase phase = {0};
    GCTAP_SET(&phase, role, GCTAP_PHASE_COPYING);
    GCTAP_SET(&phase, duration_ns, work.tv_nsec / 2);
    GCTAP_SET_LIST(&pause, phases, &phase, 1);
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
    for (int64_t cycle = 1; cycle <= 3; cycle++) {
        allocate(1000 * cycle);
        collect(cycle);
    }
    run_out();
    gctap_disconnect(&tap);
}
