/* What the probe says of the process as it starts. */
#include "probe.h"

#include <stdio.h>
#include <sys/prctl.h>

/* Reads one of the texts that attach.c hands over. It is empty if it is missing. */
static void read_given(void* env, void* exports, const char* name, char* text, size_t size) {
    void* value = NULL;
    if (v8.property(env, exports, name, &value) != 0 || v8.text(env, value, text, size, NULL) != 0) text[0] = '\0';
}

static const char* given_flags(void* env, void* exports) {
    static char flags[16384];
    read_given(env, exports, "flags", flags, sizeof flags);
    return flags;
}

/* The value of the last option of this name, or -1. Node takes an underscore for a dash. */
static int64_t option_value(const char* flags, const char* name) {
    int64_t value = -1;
    for (const char* flag = flags; *flag != '\0'; flag++) {
        size_t at = 0;
        while (name[at] != '\0' && name[at] == (flag[at] == '_' ? '-' : flag[at])) at++;
        if (name[at] == '\0' && (flag[at] == '=' || flag[at] == ' ')) value = probe_number(flag + at + 1);
    }
    return value;
}

int node_pool_threads(void* env, void* exports) {
    const int64_t asked = option_value(given_flags(env, exports), "--v8-pool-size");
    unsigned (*processors)(void);
    if (asked != 0) return asked > 0 ? (int)asked : 4;
    return PROBE_FIND(processors, RTLD_DEFAULT, "uv_available_parallelism") && processors() > 1 ? (int)processors() - 1
                                                                                                : 1;
}

/* The size that V8 gives the old generation on this machine, or 0. */
static int64_t default_old_space(void) {
    void (*configure)(size_t*, uint64_t, uint64_t);
    uint64_t (*total_memory)(void);
    uint64_t (*constrained_memory)(void);
    if (!PROBE_FIND(configure, RTLD_DEFAULT, "_ZN2v819ResourceConstraints17ConfigureDefaultsEmm") ||
        !PROBE_FIND(total_memory, RTLD_DEFAULT, "uv_get_total_memory") ||
        !PROBE_FIND(constrained_memory, RTLD_DEFAULT, "uv_get_constrained_memory")) {
        return 0;
    }
    const uint64_t limit = constrained_memory();
    size_t constraints[32] = {0};
    configure(constraints, limit > 0 && limit < total_memory() ? limit : total_memory(), 0);
    return (int64_t)constraints[1];
}

/* V8 tells only its limit, which is the old space and three semi-spaces. Sizes that do not add up to it are left out,
 * as when another flag has set them. Returns how many there are, and the old space is the first. */
static size_t find_sizes(gctap_gc_setting settings[2], const char* flags, int64_t limit) {
    const int64_t old_mb = option_value(flags, "--max-old-space-size");
    const int64_t semi_mb = option_value(flags, "--max-semi-space-size");
    if (old_mb > INT32_MAX || semi_mb > INT32_MAX) return 0;
    const int64_t old = old_mb > 0 ? old_mb << 20 : default_old_space();
    const int64_t semi = (limit - old) / 3;
    if (old <= 0 || semi <= 0) return 0;
    settings[0] = probe_setting("max-old-space-size", old, old_mb > 0);
    settings[1] = probe_setting("max-semi-space-size", semi, semi_mb > 0);
    if (old + 3 * semi == limit && (semi & (semi - 1)) == 0) return 2;
    /* This flag overrides the size in megabytes. */
    return old_mb > 0 && option_value(flags, "--max-old-space-size-percentage") < 0 ? 1 : 0;
}

void node_announce(void* env, void* exports, int sees_oom) {
    const node_version* number = NULL;
    if (v8.version(env, &number) != 0) number = NULL;
    const char* no_stacks = node_prepare_stacks();
    const char* no_samples = no_stacks != NULL ? no_stacks : node_prepare_sampling(number != NULL ? number->major : 0);
    static const char no_set[] = "V8 does not tell what its remembered sets hold";
    const probe_capability capabilities[] = {
        {"stop"},
        {"threads"},
        {"alloc_contexts"},
        {"numa_placement"},
        {"residency"},
        {"stall", "V8 does not tell of the marking and sweeping steps that it makes a thread take"},
        {"heap_regions", "V8 does not tell where its pages are"},
        {"card_cleaning", no_set},
        {"card_refinement", no_set},
        {"remembered_set", no_set},
        {"last_thread", "V8 stops only the thread that owns the heap, so there is none to wait for"},
        {"buffers", "V8 does not count its allocation buffers"},
        {"stacks", no_stacks},
        {"sampling", no_samples},
        {"allocation_sample", no_samples},
        {"survivors", no_samples},
        {"out_of_memory", sees_oom ? NULL : "this build of Node does not export its handler for running out of memory"},
        {"memory_use"},
        {"phases", "V8 does not tell its callbacks the phases of a pause"},
        {"pause_waits", "gctap measures what pauses wait for only in a JVM"},
    };
    gctap_process_start start;
    GCTAP_BEGIN(&start, GCTAP_HOOK_PROCESS_START, gctap_now());
    GCTAP_SET(&start, runtime, "Node");
    GCTAP_SET(&start, collector, "V8");
    char script[4096];
    read_given(env, exports, "script", script, sizeof script);
    if (script[0] != '\0') GCTAP_SET(&start, title, probe_file_name(script));
    /* From version 23, Node renames its main thread, and so the process. */
    char command[4096];
    char thread[17] = "";
    prctl(PR_GET_NAME, thread);
    read_given(env, exports, "command", command, sizeof command);
    if (strstr(thread, "MainThread") != NULL) GCTAP_SET(&start, command, probe_file_name(command));
    char version[40];
    if (number != NULL) {
        snprintf(version, sizeof version, "%u.%u.%u", number->major, number->minor, number->patch);
        GCTAP_SET(&start, version, version);
    }
    v8_heap heap;
    v8.heap(v8.isolate(), &heap);
    gctap_gc_setting settings[2];
    const size_t sizes = find_sizes(settings, given_flags(env, exports), (int64_t)heap.limit);
    GCTAP_SET_LIST(&start, settings, settings, sizes);
    /* The process dies when the old space is full, however much room the young one has. */
    if (sizes > 0) GCTAP_SET(&start, heap_max_bytes, settings[0].number);
    probe_announce(&start, capabilities, PROBE_COUNT(capabilities));
}
