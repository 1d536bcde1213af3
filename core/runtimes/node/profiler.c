/* A heap profiler of the probe's own, which leaves the program its sampler and all of its heap.
 *
 * An isolate's profiler has room for one sampler, and whoever starts or stops it does so for everybody. Nothing tells
 * when the inspector or an addon is about to. But samplers only observe the heap, and several can do that at once. So
 * the probe makes a second profiler: one that is all zero, but for its first two words, has nothing running. */
#include "probe.h"

#include "runtimes/shared/own_memory.h"

/* F(result, name, parameters, symbol) */
#define PROFILER_FUNCTIONS(F)                                                                                     \
    F(void* const*, of_isolate, (void*), "_ZN2v87Isolate15GetHeapProfilerEv")                                     \
    F(_Bool, start, (void*, uint64_t, int, int),                                                                  \
      "_ZN2v812HeapProfiler25StartSamplingHeapProfilerEmiNS0_13SamplingFlagsE")                                   \
    F(void, stop, (void*), "_ZN2v812HeapProfiler24StopSamplingHeapProfilerEv")                                    \
    F(v8_profile*, profile, (void*), "_ZN2v812HeapProfiler20GetAllocationProfileEv")                              \
    F(void, watch_limit, (void*, limit_callback*, void*), "_ZN2v87Isolate24AddNearHeapLimitCallbackEPFmPvmmES1_") \
    F(void, unwatch_limit, (void*, limit_callback*, size_t), "_ZN2v87Isolate27RemoveNearHeapLimitCallbackEPFmPvmmEm")

typedef size_t limit_callback(void* data, size_t limit, size_t first_limit);

static struct { PROFILER_FUNCTIONS(V8_POINTER) } api;

enum { NEWEST_KNOWN_NODE = 26 };
/* V8 may add a frame of its own. */
enum { SAMPLED_FRAMES = PROBE_MOST_FRAMES - 1 };
enum { LEAST_WORKER_HEAP = 512 << 20, MOST_READING_BYTES = 1 << 30 };

const char* node_prepare_profiler(uint32_t major_version) {
    if (major_version > NEWEST_KNOWN_NODE) return "gctap knows the form of V8's sampler only up to Node 26";
#define API_FIND(result, name, parameters, symbol) PROBE_FIND(api.name, RTLD_DEFAULT, symbol)&&
    return PROFILER_FUNCTIONS(API_FIND) 1 ? NULL : "this build of Node does not export V8's sampler";
}

/* The second word is the profiler's map of objects, through which it finds the heap. That is a part of the isolate. */
static int leads_to_heap(void* const* profiler, const void* isolate) {
    enum { WORDS_SEARCHED = 32, ISOLATE_BYTES = 1 << 18 };
    const int memory = open_own_memory();
    int found = 0;
    for (int i = 0; memory >= 0 && i < WORDS_SEARCHED && !found; i++) {
        uintptr_t word = 0;
        found = read_own_memory(memory, (void* const*)profiler[1] + i, &word, sizeof word) &&
                word - (uintptr_t)isolate < ISOLATE_BYTES;
    }
    if (memory >= 0) close(memory);
    return found;
}

static v8_heap heap_of(void* isolate) {
    v8_heap heap;
    v8.heap(isolate, &heap);
    return heap;
}

/* To give a sample its line, V8 makes a table of its script's lines, and keeps that in the program's heap. So when the
 * heap is full, its limit is raised by what those tables have taken, and during a reading by as much as that needs. V8
 * can give up on a heap that is four fifths full, so the tables count a quarter more. */
static size_t on_heap_limit(void* data, size_t limit, size_t first_limit) {
    (void)first_limit;
    node_profiler* profiler = data;
    if (profiler->is_reading) {
        if (profiler->limit_to_restore == 0) profiler->limit_to_restore = limit;
        return limit + MOST_READING_BYTES;
    }
    const size_t raised = limit + profiler->borrowed_bytes;
    profiler->borrowed_bytes = 0;
    return raised;
}

const char* node_start_profiler(node_profiler* profiler, void* isolate, int is_worker) {
    /* Only the last callback is asked, and a worker has Node's, which ends it gracefully. */
    if (is_worker && heap_of(isolate).limit < LEAST_WORKER_HEAP)
        return "a worker's heap is too small to share with V8's tables of lines; allow it 512 MB";
    void* const* original = api.of_isolate(isolate);
    if (!leads_to_heap(original, isolate)) return "gctap cannot confirm the form of this V8's heap profiler";
    if (!is_worker && profiler->isolate == NULL) api.watch_limit(isolate, on_heap_limit, profiler);
    profiler->isolate = isolate;
    profiler->is_worker = is_worker;
    memcpy(profiler->words, original, 2 * sizeof *original);
    /* This gives it a store for names. */
    api.stop(profiler->words);
    return api.start(profiler->words, NODE_SAMPLING_INTERVAL, SAMPLED_FRAMES, 0) ? NULL : "V8 would not sample";
}

void node_stop_profiler(node_profiler* profiler) { api.stop(profiler->words); }

/* Returns whether any of these scripts had no table yet. Scripts that share a bit pass for one. */
/* NOLINTNEXTLINE(misc-no-recursion): it goes PROBE_MOST_FRAMES deep at most. */
static int note_scripts(node_profiler* profiler, const v8_profile_node* node) {
    const unsigned bit = (unsigned)node->script_id % (8 * sizeof profiler->seen_scripts);
    int is_new = !(profiler->seen_scripts[bit / 8] >> bit % 8 & 1);
    profiler->seen_scripts[bit / 8] |= 1 << bit % 8;
    for (const char* at = node->children.begin; at < node->children.end; at += sizeof at)
        is_new |= note_scripts(profiler, *(const v8_profile_node* const*)(const void*)at);
    return is_new;
}

v8_profile* node_read_profiler(node_profiler* profiler) {
    const v8_heap before = heap_of(profiler->isolate);
    if (profiler->is_worker && before.used > before.limit / 2) return NULL;
    profiler->is_reading = 1;
    v8_profile* profile = api.profile(profiler->words);
    profiler->is_reading = 0;
    const size_t used = heap_of(profiler->isolate).used;
    if (profile != NULL && note_scripts(profiler, profile->methods->root(profile)) && used > before.used)
        profiler->borrowed_bytes += (used - before.used) / 4 * 5;
    if (profiler->limit_to_restore != 0) {
        api.unwatch_limit(profiler->isolate, on_heap_limit, profiler->limit_to_restore + profiler->borrowed_bytes);
        api.watch_limit(profiler->isolate, on_heap_limit, profiler);
        profiler->limit_to_restore = profiler->borrowed_bytes = 0;
    }
    return profile;
}
