#include "survey.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include "runtimes/shared/imports.h"

enum { BLOCK_BYTES = 4096, MOST_KINDS = 32, MOST_SLICES = 4096, AIMED_SLICES = 512 };

/* It holds addresses in the heap, which would keep objects alive if the collector scanned it. */
typedef struct findings {
    jmp_buf give_up;
    int64_t deadline;
    unsigned lines;
    int has_kinds;
    int64_t large_bytes;
    uintptr_t slice_bytes, section_from, section_to;
    size_t section_first, count;
    gctap_region slices[MOST_SLICES];
    struct {
        int64_t small_blocks, large_blocks;
    } kinds[MOST_KINDS];
} findings;

static struct {
    void (*dump_regions)(void);
    void (*dump_named)(const char*);
    wrapping print;
    findings* found;
} survey;

static PROBE_THREAD_LOCAL int surveying;

static void add_section(findings* found, uintptr_t from, uintptr_t to) {
    found->section_from = from;
    found->section_to = to;
    found->section_first = found->count;
    for (; from < to; from += found->slice_bytes) {
        if (found->count == MOST_SLICES) _longjmp(found->give_up, 1);
        gctap_region* slice = &found->slices[found->count++];
        memset(slice, 0, sizeof *slice);
        GCTAP_SET(slice, address, (int64_t)from);
        GCTAP_SET(slice, size_bytes, (int64_t)(to - from < found->slice_bytes ? to - from : found->slice_bytes));
        GCTAP_SET(slice, space, "heap");
        GCTAP_SET(slice, for_mutators, 1);
    }
}

/* A slice is committed if any block in it is, and free unless one is in use. */
static void add_blocks(findings* found, uintptr_t from, uintptr_t size, int used) {
    if (from < found->section_from || size == 0 || from + size > found->section_to) return;
    const size_t last = (from + size - 1 - found->section_from) / found->slice_bytes;
    for (size_t i = (from - found->section_from) / found->slice_bytes; i <= last; i++) {
        gctap_region* slice = &found->slices[found->section_first + i];
        if (used || !slice->committed) GCTAP_SET(slice, free, !used);
        GCTAP_SET(slice, committed, 1);
    }
}

static uintptr_t whole_blocks(uintptr_t bytes) { return (bytes + BLOCK_BYTES - 1) / BLOCK_BYTES; }

static int begins(const char* text, const char* prefix) { return strncmp(text, prefix, strlen(prefix)) == 0; }

/* Takes the figures from the arguments, by the formats of libgc 8. Other lines are dropped. */
static void take_line(findings* found, const char* format, va_list arguments) {
    if (begins(format, "\t%p\tused for blocks of size 0x%lx")) {
        const uintptr_t from = (uintptr_t)va_arg(arguments, void*);
        const uintptr_t size = va_arg(arguments, unsigned long);
        add_blocks(found, from, whole_blocks(size) * BLOCK_BYTES, 1);
        if (size > BLOCK_BYTES / 2) found->large_bytes += (int64_t)whole_blocks(size) * BLOCK_BYTES;
    } else if (begins(format, "%u,%u,%u") || begins(format, "(%u:%u,%u")) {
        const unsigned kind = va_arg(arguments, unsigned);
        const unsigned size = va_arg(arguments, unsigned);
        if (kind >= MOST_KINDS) return;
        *(size > BLOCK_BYTES / 2 ? &found->kinds[kind].large_blocks : &found->kinds[kind].small_blocks) +=
            (int64_t)whole_blocks(size);
    } else if (begins(format, "\t%p\tfree block of size 0x%lx bytes%s")) {
        const uintptr_t from = (uintptr_t)va_arg(arguments, void*);
        const uintptr_t size = va_arg(arguments, unsigned long);
        const char* unmapped = va_arg(arguments, const char*);
        if (*unmapped == '\0') add_blocks(found, from, size, 0);
    } else if (begins(format, "***Section from %p to %p")) {
        const uintptr_t from = (uintptr_t)va_arg(arguments, void*);
        add_section(found, from, (uintptr_t)va_arg(arguments, void*));
    }
}

static void on_print(const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (surveying) {
        take_line(survey.found, format, arguments);
    } else {
        char line[1025]; /* as long as libgc's own */
        vsnprintf(line, sizeof line, format, arguments);
        WRAPPED(survey.print, on_print)("%s", line);
    }
    va_end(arguments);
    /* A fragmented heap takes quadratic time to dump. The walk only reads, so it can be left at any point. */
    if (surveying && ++survey.found->lines % 256 == 0 &&
        probe_clock(CLOCK_THREAD_CPUTIME_ID) > survey.found->deadline) {
        _longjmp(survey.found->give_up, 1);
    }
}

int survey_prepare(void* library, const void* inside) {
    return PROBE_FIND(survey.dump_regions, library, "GC_dump_regions") &&
           PROBE_FIND(survey.dump_named, library, "GC_dump_named") &&
           (survey.found = probe_map(sizeof *survey.found)) != NULL &&
           wrap_import(&survey.print, inside, "GC_printf", (void*)on_print);
}

int64_t survey_take(const probe_cycle* cycle, size_t heap_bytes, int64_t deadline) {
    findings* const found = survey.found;
    found->deadline = deadline;
    found->large_bytes = 0;
    found->count = found->section_from = found->section_to = 0;
    found->slice_bytes = 64 * 1024;
    while (heap_bytes / found->slice_bytes > AIMED_SLICES) found->slice_bytes *= 2;
    memset(found->kinds, 0, sizeof found->kinds);
    found->has_kinds = probe_wants(GCTAP_HOOK_ALLOC_CONTEXTS) &&
                       (cycle->scope != GCTAP_SCOPE_LOCAL || probe_wants_detail(GCTAP_DETAIL_LOCAL_CYCLES));
    if (_setjmp(found->give_up) != 0) {
        surveying = 0;
        return -1;
    }
    surveying = 1;
    survey.dump_regions();
    if (found->has_kinds) survey.dump_named("");
    surveying = 0;
    return found->large_bytes;
}

static void publish_kinds(const probe_cycle* cycle, int at, int64_t time) {
    static const char* const known[] = {"pointer-free", "normal", "uncollectable"};
    char names[MOST_KINDS][12];
    gctap_region_count states[MOST_KINDS][2];
    gctap_context contexts[MOST_KINDS];
    memset(states, 0, sizeof states);
    memset(contexts, 0, sizeof contexts);
    size_t count = 0;
    for (unsigned kind = 0; kind < MOST_KINDS; kind++) {
        const int64_t small = survey.found->kinds[kind].small_blocks;
        const int64_t large = survey.found->kinds[kind].large_blocks;
        if (small + large == 0) continue;
        snprintf(names[kind], sizeof names[kind], "kind %u", kind);
        GCTAP_SET(&states[kind][0], state, "small");
        GCTAP_SET(&states[kind][0], regions, small);
        GCTAP_SET(&states[kind][1], state, "large");
        GCTAP_SET(&states[kind][1], regions, large);
        gctap_context* context = &contexts[count++];
        GCTAP_SET(context, name, kind < PROBE_COUNT(known) ? known[kind] : names[kind]);
        GCTAP_SET(context, regions, small + large);
        GCTAP_SET(context, used_bytes, (small + large) * BLOCK_BYTES);
        GCTAP_SET_LIST(context, states, states[kind], 2);
    }
    gctap_alloc_contexts event;
    PROBE_BEGIN_MOMENT(&event, GCTAP_HOOK_ALLOC_CONTEXTS, time, cycle, at);
    GCTAP_SET_LIST(&event, contexts, contexts, count);
    probe_publish(&event.event);
}

void survey_publish(const probe_cycle* cycle, int at, int64_t time) {
    gctap_heap_regions event;
    PROBE_BEGIN_MOMENT(&event, GCTAP_HOOK_HEAP_REGIONS, time, cycle, at);
    GCTAP_SET_LIST(&event, regions, survey.found->slices, survey.found->count);
    probe_publish(&event.event);
    if (survey.found->has_kinds) publish_kinds(cycle, at, time);
}
