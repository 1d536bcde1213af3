/* The rules that every gctap struct follows, so that compiled code outlives the release it was built for.
 *
 * - Structs only grow, at their end. Lists carry a stride: never index one as a C array.
 * - Enums are open: expect values that you do not know. 0 always means "unknown".
 * - A field that the runtime could not give is absent, which is not zero. Ask with GCTAP_HAS.
 * - Text is NUL-terminated. What the host hands out is valid UTF-8, and "" when absent.
 * - Pointers live until the call that received them returns, unless their comment says more. */
#ifndef GCTAP_BASE_H
#define GCTAP_BASE_H

#include <stddef.h>
#include <stdint.h>

/* The version of these headers. A plugin runs on every gctap of the same major version and the same or a later minor
 * version. An older gctap refuses it. */
#define GCTAP_ABI_MAJOR 1
#define GCTAP_ABI_MINOR 2

typedef struct gctap_list {
    const void* items;
    uint32_t count;
    uint32_t stride;
} gctap_list;

/* A pointer to element `index` of a list: GCTAP_AT(gctap_space, pause->spaces, i)->name. */
#define GCTAP_AT(type, list, index) ((const type*)gctap_list_at(&(list), (index)))

/* A list over `count` elements of a C array. */
#define GCTAP_LIST(array, count) \
    { (array), (uint32_t)(count), (uint32_t)sizeof((array)[0]) }

static inline const void* gctap_list_at(const gctap_list* list, size_t index) {
    return (const char*)list->items + index * list->stride;
}

/* Fields sit in 8-byte slots, counted from the struct's `present` word, whose bit N stands for slot N.
 * That word is slot 0, so a struct has room for 63 slots of fields. A list takes two. */
#define GCTAP_SLOT __attribute__((aligned(8)))
#define GCTAP_MAX_SLOTS 63

#ifdef __cplusplus
#define GCTAP_STATIC_ASSERT static_assert
#else
#define GCTAP_STATIC_ASSERT __extension__ _Static_assert
#endif

static inline int gctap_has(const uint64_t* present, const void* field) {
    const size_t slot = (size_t)((const char*)field - (const char*)present) / 8;
    return (int)(*present >> slot & 1U);
}

static inline void gctap_mark(uint64_t* present, const void* field) {
    const size_t slot = (size_t)((const char*)field - (const char*)present) / 8;
    *present |= UINT64_C(1) << slot;
}

/* Whether a field has a value, without reading the field: if (GCTAP_HAS(pause, time_to_stop_ns)) ... */
#define GCTAP_HAS(record, field) gctap_has(&(record)->present, &(record)->field)

/* Gives a field its value, for code that makes events: GCTAP_SET(&pause, duration_ns, 1500). */
#define GCTAP_SET(record, field, value) ((record)->field = (value), gctap_mark(&(record)->present, &(record)->field))

/* The same for a list, from a C array. */
#define GCTAP_SET_LIST(record, field, array, length)                              \
    ((record)->field.items = (array), (record)->field.count = (uint32_t)(length), \
     (record)->field.stride = (uint32_t)sizeof((array)[0]), gctap_mark(&(record)->present, &(record)->field))

struct gctap_process_start;

/* The start of every event. */
typedef struct gctap_event {
    uint32_t size; /* of the whole event struct */
    uint32_t hook; /* a GCTAP_HOOK_ value */
    /* A plugin sees nanoseconds since the process began, never decreasing. A source writes gctap_now(). */
    int64_t time_ns;
    /* The process that this event is from. It lives until that process's process_end call returns. A source leaves it
     * null. */
    const struct gctap_process_start* process GCTAP_SLOT;
} gctap_event;

#endif
