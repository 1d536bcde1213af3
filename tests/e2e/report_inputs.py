"""Logs and a source whose figures the tests of the report know beforehand."""
from datetime import datetime, timedelta, timezone
from pathlib import Path

from harness import ROOT, run

HOSTILE = "</script><img src=x onerror=alert(1)>"
BEGIN = datetime(2024, 2, 26, 22, 0, tzinfo=timezone(timedelta(hours=5, minutes=30)))


def write_log(name, pauses, dated=True, cause="G1 Evacuation Pause", begin=BEGIN):
    """A G1 log of young pauses, each as (its start in seconds, its milliseconds). Dates are in the zone of `begin`."""
    def line(uptime, text):
        moment = (begin.astimezone(timezone.utc) + timedelta(seconds=uptime)).astimezone(begin.tzinfo)
        date = moment.isoformat(timespec="milliseconds")[:23] + moment.strftime("%z")
        return (f"[{date}]" if dated else "") + f"[{uptime:.3f}s][info][gc] {text}\n"

    with open(name, "w") as log:
        log.write(line(0, "Using G1"))
        for cycle, (start, ms) in enumerate(pauses):
            heap = f"{600 + cycle % 50}M->{200 + cycle % 50}M(1024M)"
            log.write(line(start + ms / 1000, f"GC({cycle}) Pause Young (Normal) ({cause}) {heap} {ms:.3f}ms"))
    return name


def week_of_pauses():
    """A pause every half minute, and one of 2.5 s at 02:00 on the 1st of March."""
    return [(second, 2500 if second == 76 * 3600 else 10 + second // 30 % 23) for second in range(30, 7 * 86400, 30)]


SOURCE = r"""
#include <gctap/source.h>
#include <stdio.h>

enum { MB = 1 << 20 };
static gctap_source tap;

static void name_frames(gctap_stack_frame stack[2], const char* function) {
    memset(stack, 0, 2 * sizeof *stack);
    GCTAP_SET(&stack[0], function, function);
    GCTAP_SET(&stack[0], file, "shop.c");
    GCTAP_SET(&stack[0], line, 7);
    GCTAP_SET(&stack[1], function, "main");
}

static void allocate(const char* function, const char* object_class, int64_t bytes) {
    gctap_stack_frame stack[2];
    name_frames(stack, function);
    gctap_allocation_sample sample;
    GCTAP_BEGIN(&sample, GCTAP_HOOK_ALLOCATION_SAMPLE, gctap_now());
    GCTAP_SET(&sample, object_class, object_class);
    GCTAP_SET(&sample, bytes, bytes);
    GCTAP_SET_LIST(&sample, stack, stack, 2);
    gctap_publish(&tap, &sample.event);
}

/* More stacks than a page can draw, each 60 frames deep. All end in one function, and one is far the largest. */
static void allocate_deeply(void) {
    for (int each = 0; each < 400; each++) {
        char names[60][32];
        gctap_stack_frame stack[60] = {{0}};
        for (int depth = 0; depth < 60; depth++) {
            snprintf(names[depth], sizeof names[depth], "step_%d_%d", each, depth);
            GCTAP_SET(&stack[depth], function, depth == 0 && each > 0 ? "everywhere" : names[depth]);
        }
        gctap_allocation_sample sample;
        GCTAP_BEGIN(&sample, GCTAP_HOOK_ALLOCATION_SAMPLE, gctap_now());
        GCTAP_SET(&sample, bytes, each == 0 ? 301 * MB : MB);
        GCTAP_SET_LIST(&sample, stack, stack, 60);
        while (!gctap_publish(&tap, &sample.event)) nanosleep(&(struct timespec){0, 20000000}, NULL);
    }
}

static void collect(int64_t cycle, const char* hostile) {
    const struct timespec rest = {0, 30000000};
    nanosleep(&rest, NULL);
    gctap_stack_frame stack[2];
    name_frames(stack, hostile);
    gctap_pause_phase phases[2] = {{0}};
    GCTAP_SET(&phases[0], role, GCTAP_PHASE_COPYING);
    GCTAP_SET(&phases[0], name, "copy");
    GCTAP_SET(&phases[0], duration_ns, 6000000);
    GCTAP_SET(&phases[1], name, hostile);
    GCTAP_SET(&phases[1], duration_ns, 3000000);
    gctap_space spaces[2] = {{0}};
    GCTAP_SET(&spaces[0], role, GCTAP_SPACE_NURSERY);
    GCTAP_SET(&spaces[0], used_bytes, 2 * MB);
    GCTAP_SET(&spaces[1], role, GCTAP_SPACE_TENURED);
    GCTAP_SET(&spaces[1], used_bytes, cycle * 5 * MB);
    gctap_pause_end pause;
    GCTAP_BEGIN(&pause, GCTAP_HOOK_PAUSE_END, gctap_now());
    GCTAP_SET(&pause, cycle, cycle);
    GCTAP_SET(&pause, cause, hostile);
    GCTAP_SET(&pause, duration_ns, 10000000);
    GCTAP_SET(&pause, time_to_stop_ns, 5000000);
    GCTAP_SET(&pause, last_thread, hostile);
    GCTAP_SET(&pause, promoted_bytes, 5 * MB);
    GCTAP_SET_LIST(&pause, last_stack, stack, 2);
    GCTAP_SET_LIST(&pause, phases, phases, 2);
    GCTAP_SET_LIST(&pause, spaces, spaces, 2);
    gctap_publish(&tap, &pause.event);

    gctap_memory_use use;
    GCTAP_BEGIN(&use, GCTAP_HOOK_MEMORY_USE, gctap_now());
    GCTAP_SET(&use, metadata_bytes, cycle * MB);
    GCTAP_SET(&use, direct_bytes, cycle * 3 * MB);
    GCTAP_SET(&use, direct_limit_bytes, 64 * MB);
    gctap_publish(&tap, &use.event);

    gctap_allocation_site site = {0};
    GCTAP_SET(&site, object_class, hostile);
    GCTAP_SET(&site, bytes, cycle * 5 * MB);
    GCTAP_SET_LIST(&site, stack, stack, 2);
    gctap_survivors survivors;
    GCTAP_BEGIN(&survivors, GCTAP_HOOK_SURVIVORS, gctap_now());
    GCTAP_SET(&survivors, bytes, site.bytes);
    GCTAP_SET_LIST(&survivors, sites, &site, 1);
    gctap_publish(&tap, &survivors.event);
}

int main(int count, char** words) {
    static const char* const names[] = {"pause_end", "allocation_sample", "survivors", "memory_use", "sampling",
                                        "phases", "stacks", "last_thread"};
    if (count != 2 || !gctap_connect(&tap)) return 1;
    gctap_capability given[8] = {{0}};
    for (int index = 0; index < 8; index++) GCTAP_SET(&given[index], name, names[index]);
    gctap_process_start start;
    GCTAP_BEGIN(&start, GCTAP_HOOK_PROCESS_START, gctap_now());
    GCTAP_SET(&start, runtime, "shop");
    GCTAP_SET(&start, title, words[1]);
    GCTAP_SET_LIST(&start, capabilities, given, 8);
    gctap_publish(&tap, &start.event);
    if (strcmp(words[1], "deep") == 0) allocate_deeply();
    allocate("parse", "Token", 50 * MB);
    allocate("parse", "Text", 10 * MB);
    allocate("render", "Text", 15 * MB);
    allocate(words[1], words[1], 25 * MB);
    for (int64_t cycle = 1; cycle <= 4; cycle++) collect(cycle, words[1]);
}
"""


def build_source(folder):
    """A collector that gives stacks, phases and memory, and names all that it can by its one argument."""
    Path(folder, "shop.c").write_text(SOURCE)
    run("cc", "-I", ROOT / "sdk/include", folder / "shop.c", "-o", folder / "shop")
    return folder / "shop"
