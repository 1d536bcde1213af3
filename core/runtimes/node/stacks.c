/* JavaScript stacks: of the code that calls gc(), and of the allocations that V8's sampler has picked.
 *
 * The sampler forgets an object when it is collected. Just before a collection it therefore holds all that it has
 * picked since the last one, and just after a full collection it holds what is alive. */
#include "probe.h"

/* F(result, name, parameters, symbol) */
#define STACK_FUNCTIONS(F)                                                                                             \
    F(int, open_scope, (void*, void**), "napi_open_handle_scope")                                                      \
    F(int, close_scope, (void*, void*), "napi_close_handle_scope")                                                     \
    F(void, free_text, (void*), "_ZN2v86String9Utf8ValueD1Ev")                                                         \
    F(void*, trace, (void*, int, int), "_ZN2v810StackTrace17CurrentStackTraceEPNS_7IsolateEiNS0_17StackTraceOptionsE") \
    F(int, frame_count, (void*), "_ZNK2v810StackTrace13GetFrameCountEv")                                               \
    F(void*, frame, (void*, void*, uint32_t), "_ZNK2v810StackTrace8GetFrameEPNS_7IsolateEj")                           \
    F(void*, function_name, (void*), "_ZNK2v810StackFrame15GetFunctionNameEv")                                         \
    F(void*, script_name, (void*), "_ZNK2v810StackFrame13GetScriptNameEv")                                             \
    F(v8_location, location, (void*), "_ZNK2v810StackFrame11GetLocationEv")

/* Both count from 0. */
typedef struct v8_location {
    int line, column;
} v8_location;

/* A Utf8Value, whose first word is its text. */
typedef struct v8_text {
    const char* text;
    void* rest[7];
} v8_text;

enum { V8_DETAILED_TRACE = 0x7f };

static struct {
    STACK_FUNCTIONS(V8_POINTER)
    void (*make_text)(v8_text*, void* isolate, void* string, int options);
    int has_stacks, has_sampler;
} api;

#define API_FIND(result, name, parameters, symbol) PROBE_FIND(api.name, RTLD_DEFAULT, symbol)&&
#define UTF8_VALUE "_ZN2v86String9Utf8ValueC1EPNS_7IsolateENS_5LocalINS_5ValueEEE"

const char* node_prepare_stacks(void) {
    api.has_stacks =
        STACK_FUNCTIONS(API_FIND)(PROBE_FIND(api.make_text, RTLD_DEFAULT, UTF8_VALUE) ||
                                  PROBE_FIND(api.make_text, RTLD_DEFAULT, UTF8_VALUE "NS0_12WriteOptionsE"));
    return api.has_stacks ? NULL : "this build of Node does not export V8's stack traces";
}

const char* node_prepare_sampling(uint32_t major_version) {
    const char* reason = node_prepare_profiler(major_version);
    api.has_sampler = reason == NULL;
    return reason;
}

static int add_frame(probe_stack* stack, void* isolate, void* function, void* script, int line) {
    v8_text function_text, script_text;
    api.make_text(&function_text, isolate, function, 0);
    api.make_text(&script_text, isolate, script, 0);
    const int added = probe_add_frame(stack, function_text.text, script_text.text, line > 0 ? line : 0);
    api.free_text(&script_text);
    api.free_text(&function_text);
    return added;
}

/* A collection can come when the thread's own stack is nearly full, so large buffers are kept off it. */
void node_send_stack(void* env, void* isolate, int64_t cycle) {
    probe_stack* stack = api.has_stacks && probe_wants_detail(GCTAP_DETAIL_STACKS) ? calloc(1, sizeof *stack) : NULL;
    if (stack == NULL) return;
    void* scope = NULL;
    api.open_scope(env, &scope);
    void* trace = api.trace(isolate, PROBE_MOST_FRAMES, V8_DETAILED_TRACE);
    for (int i = 0; trace != NULL && i < api.frame_count(trace); i++) {
        void* frame = api.frame(trace, isolate, (uint32_t)i);
        if (!add_frame(stack, isolate, api.function_name(frame), api.script_name(frame),
                       api.location(frame).line + 1)) {
            break;
        }
    }
    api.close_scope(env, scope);
    const probe_stack_record record = {cycle};
    probe_send_stack(PROBE_RECORD_STACK, &record, sizeof record, stack);
    free(stack);
}

/* A walk of the profile's tree, which converts the names only of the nodes that lead to a new sample. */
typedef struct walk {
    const node_sampler* sampler;
    const v8_profile_node* path[PROBE_MOST_FRAMES];
    size_t ends[PROBE_MOST_FRAMES + 1]; /* the stack's size with this many frames */
    size_t converted;                   /* frames of the path that are in the stack */
    probe_stack stack;
    size_t count;
    v8_sample fresh[]; /* in the order of their nodes' ids */
} walk;

static int by_node(const void* left, const void* right) {
    const uint32_t ids[] = {((const v8_sample*)left)->node_id, ((const v8_sample*)right)->node_id};
    return (ids[0] > ids[1]) - (ids[0] < ids[1]);
}

static void send_samples_of(walk* tree, uint32_t node_id, size_t depth) {
    const v8_sample key = {node_id};
    const v8_sample* sample = bsearch(&key, tree->fresh, tree->count, sizeof key, by_node);
    if (sample == NULL) return;
    while (sample > tree->fresh && sample[-1].node_id == node_id) sample--;
    for (tree->stack.size = tree->ends[tree->converted]; tree->converted < depth;) {
        const v8_profile_node* node = tree->path[tree->converted];
        /* The innermost frames matter most, so a stack that is too long loses the outer ones. */
        if (!add_frame(&tree->stack, tree->sampler->isolate, node->name, node->script_name, node->line)) {
            tree->stack.size = 0;
            memset(tree->ends, 0, sizeof tree->ends);
            continue;
        }
        tree->ends[++tree->converted] = tree->stack.size;
    }
    for (; sample < tree->fresh + tree->count && sample->node_id == node_id; sample++) {
        const node_sample_record record = {tree->sampler->id, (int64_t)sample->id, (int64_t)sample->size};
        probe_send_stack(NODE_RECORD_SAMPLE, &record, sizeof record, &tree->stack);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): it goes PROBE_MOST_FRAMES deep at most. */
static void visit(walk* tree, const v8_profile_node* node, size_t depth) {
    send_samples_of(tree, node->id, depth);
    for (const char* at = node->children.begin; at < node->children.end && depth < PROBE_MOST_FRAMES; at += sizeof at) {
        tree->path[depth] = *(const v8_profile_node* const*)(const void*)at;
        if (tree->converted > depth) tree->converted = depth;
        visit(tree, tree->path[depth], depth + 1);
    }
}

/* Later versions of V8 have a flag at the end of each sample, and Node takes such changes into its older lines. */
typedef struct sample_list {
    const char* first;
    size_t stride, count;
} sample_list;

static const v8_sample* sample_at(sample_list list, size_t index) {
    return (const v8_sample*)(const void*)(list.first + index * list.stride);
}

/* Where the longer form is taken for the shorter, a flag that is set stands in for a size, and no size is odd. */
static sample_list list_samples(const v8_vector* vector) {
    const size_t bytes = (size_t)(vector->end - vector->begin);
    const sample_list shorter = {vector->begin, sizeof(v8_sample), bytes / sizeof(v8_sample)};
    int fits = bytes % shorter.stride == 0;
    for (size_t i = 0; fits && i < shorter.count; i++) fits = sample_at(shorter, i)->size % 2 == 0;
    const size_t longer = sizeof(v8_sample) + sizeof(uint64_t);
    return fits ? shorter : (sample_list){vector->begin, longer, bytes / longer};
}

static void send_census(node_sampler* sampler, int moment, sample_list samples) {
    const size_t count = samples.count;
    node_census_record* record = probe_reserve_spare(sizeof *record + count * sizeof(int64_t));
    if (record == NULL) return;
    *record =
        (node_census_record){sampler->id, *sampler->allocated - sampler->allocated_at_census, sampler->tid, moment};
    sampler->allocated_at_census = *sampler->allocated;
    for (size_t i = 0; i < count; i++) ((uint64_t*)(void*)(record + 1))[i] = sample_at(samples, i)->id;
    gctap_ring_commit(record, NODE_RECORD_CENSUS);
}

static void send_profile(node_sampler* sampler, int moment, v8_profile* profile) {
    const sample_list samples = list_samples(profile->methods->samples(profile));
    walk* tree = calloc(1, sizeof *tree + samples.count * sizeof *tree->fresh);
    if (tree == NULL) return;
    tree->sampler = sampler;
    const uint64_t last_read = sampler->last_read;
    for (size_t i = 0; i < samples.count; i++) {
        const v8_sample* sample = sample_at(samples, i);
        if (sample->id > last_read) tree->fresh[tree->count++] = *sample;
        if (sample->id > sampler->last_read) sampler->last_read = sample->id;
    }
    qsort(tree->fresh, tree->count, sizeof *tree->fresh, by_node);
    if (tree->count > 0) visit(tree, profile->methods->root(profile), 0);
    free(tree);
    send_census(sampler, moment, samples);
}

static void give_up(node_sampler* sampler, const char* reason) {
    sampler->running = 0;
    sampler->refused = 1;
    probe_withdraw("sampling", reason);
    probe_withdraw("allocation_sample", reason);
    probe_withdraw("survivors", reason);
}

int node_reading_is_due(const node_sampler* sampler, int moment) {
    if (!sampler->running || probe_source.ring == NULL) return 0;
    return moment >= NODE_AT_EXIT || probe_can_afford(&sampler->allowances[moment != NODE_BEFORE_YOUNG], gctap_now());
}

void node_stop_sampling(node_sampler* sampler) {
    if (sampler->running) node_stop_profiler(&sampler->profiler);
    sampler->running = 0;
}

void node_read_samples(node_sampler* sampler, int moment) {
    const int64_t now = gctap_now();
    probe_allowance* allowance = &sampler->allowances[moment != NODE_BEFORE_YOUNG];
    const int64_t cpu = probe_clock(CLOCK_THREAD_CPUTIME_ID);
    void* scope = NULL;
    api.open_scope(sampler->env, &scope);
    v8_profile* profile = node_read_profiler(&sampler->profiler);
    if (profile != NULL) {
        send_profile(sampler, moment, profile);
        profile->methods->destroy_and_free(profile);
    } else {
        node_stop_sampling(sampler);
        send_census(sampler, NODE_STOPPED, (sample_list){NULL});
        give_up(sampler, "a worker's heap is over half full, and V8's tables of lines could take the rest");
    }
    api.close_scope(sampler->env, scope);
    probe_spend(allowance, now, probe_clock(CLOCK_THREAD_CPUTIME_ID) - cpu);
}

void node_follow_demand(node_sampler* sampler) {
    const int wanted = api.has_sampler && probe_wants_detail(GCTAP_DETAIL_SAMPLING) &&
                       (probe_wants(GCTAP_HOOK_ALLOCATION_SAMPLE) || probe_wants(GCTAP_HOOK_SURVIVORS));
    if (!wanted) sampler->refused = 0;
    if (wanted == sampler->running || sampler->refused) return;
    sampler->running = wanted;
    sampler->last_read = 0;
    sampler->allocated_at_census = *sampler->allocated;
    if (!wanted) {
        node_stop_profiler(&sampler->profiler);
        if (probe_source.ring != NULL) send_census(sampler, NODE_STOPPED, (sample_list){NULL});
        return;
    }
    const char* refusal = node_start_profiler(&sampler->profiler, sampler->isolate, sampler->id != 0);
    if (refusal != NULL) give_up(sampler, refusal);
}
