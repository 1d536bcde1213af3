/* The parts of V8's and Node's public C++ API that the probe calls, which have the same form in Node 18 to 26. */
#pragma once

#include "runtimes/shared/probe.h"

enum { V8_YOUNG = 1 | 2, V8_MARK_COMPACT = 4, V8_MARKING_STARTS = 8 };
enum { V8_FORCED = 4, V8_ALL_AVAILABLE = 16, V8_EXTERNAL_MEMORY = 32 };

typedef void v8_callback(void* isolate, int type, int flags, void* data);
typedef void v8_oom_handler(const char* location, const void* details);

/* Both leave room for fields that later versions append. */
typedef struct v8_space {
    const char* name;
    size_t size, used, available, physical;
    size_t later[11];
} v8_space;

typedef struct v8_heap {
    size_t total, executable, physical, available, used, limit, malloced, external;
    size_t later[40];
} v8_heap;

typedef struct node_version {
    uint32_t major, minor, patch;
} node_version;

typedef struct v8_vector {
    const char *begin, *end, *end_of_storage;
} v8_vector;

/* AllocationProfile and its parts. */
typedef struct v8_profile_node {
    void *name, *script_name;
    int script_id, start_position, line, column;
    uint32_t id;
    v8_vector children; /* of pointers to nodes */
} v8_profile_node;

typedef struct v8_sample {
    uint32_t node_id;
    size_t size;
    unsigned count;
    uint64_t id;
} v8_sample;

typedef struct v8_profile {
    const struct {
        const v8_profile_node* (*root)(struct v8_profile*);
        const v8_vector* (*samples)(struct v8_profile*);
        void (*destroy)(struct v8_profile*);
        void (*destroy_and_free)(struct v8_profile*);
    } * methods;
} v8_profile;

/* F(result, name, parameters, symbol) */
#define V8_FUNCTIONS(F)                                                                                               \
    F(void*, isolate, (void), "_ZN2v87Isolate10GetCurrentEv")                                                         \
    F(void*, context, (void*), "_ZN2v87Isolate17GetCurrentContextEv")                                                 \
    F(size_t, space_count, (void*), "_ZN2v87Isolate18NumberOfHeapSpacesEv")                                           \
    F(_Bool, space, (void*, v8_space*, size_t), "_ZN2v87Isolate22GetHeapSpaceStatisticsEPNS_19HeapSpaceStatisticsEm") \
    F(void, heap, (void*, v8_heap*), "_ZN2v87Isolate17GetHeapStatisticsEPNS_14HeapStatisticsE")                       \
    F(void, add_prologue, (void*, v8_callback*, void*, int),                                                          \
      "_ZN2v87Isolate21AddGCPrologueCallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEPvES4_S2_")                       \
    F(void, add_epilogue, (void*, v8_callback*, void*, int),                                                          \
      "_ZN2v87Isolate21AddGCEpilogueCallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEPvES4_S2_")                       \
    F(void, remove_prologue, (void*, v8_callback*, void*),                                                            \
      "_ZN2v87Isolate24RemoveGCPrologueCallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEPvES4_")                       \
    F(void, remove_epilogue, (void*, v8_callback*, void*),                                                            \
      "_ZN2v87Isolate24RemoveGCEpilogueCallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEPvES4_")                       \
    F(void*, environment, (void*), "_ZN4node21GetCurrentEnvironmentEN2v85LocalINS0_7ContextEEE")                      \
    F(void, at_exit, (void*, void (*)(void*), void*), "_ZN4node6AtExitEPNS_11EnvironmentEPFvPvES2_")                  \
    F(int, at_cleanup, (void*, void (*)(void*), void*), "napi_add_env_cleanup_hook")                                  \
    F(int, version, (void*, const node_version**), "napi_get_node_version")                                           \
    F(int, property, (void*, void*, const char*, void**), "napi_get_named_property")                                  \
    F(int, text, (void*, void*, char*, size_t, size_t*), "napi_get_value_string_utf8")

#define V8_POINTER(result, name, parameters, symbol)                \
    result(*name) parameters; /* NOLINT(bugprone-macro-parentheses) \
                               */
typedef struct v8_api {
    V8_FUNCTIONS(V8_POINTER)
} v8_api;

extern v8_api v8;
