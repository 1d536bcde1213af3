/* The declarations of events.h as tables, for code that handles any event: encoders, decoders and dumps. */
#ifndef GCTAP_SCHEMA_H
#define GCTAP_SCHEMA_H

#include "events.h"

enum {
    GCTAP_KIND_ID = 1,
    GCTAP_KIND_INT,
    GCTAP_KIND_REAL,
    GCTAP_KIND_SPAN,
    GCTAP_KIND_NS,
    GCTAP_KIND_FLAG,
    GCTAP_KIND_ENUM,
    GCTAP_KIND_TEXT,
    GCTAP_KIND_LIST,
};

struct gctap_schema;

typedef struct gctap_field {
    const char* name;
    uint32_t kind;
    uint32_t slot;                               /* it lies 8 * slot bytes after `present` */
    const struct gctap_schema* (*element)(void); /* of a list */
} gctap_field;

typedef struct gctap_schema {
    const char* name;
    uint32_t size;           /* of the struct */
    uint32_t present_offset; /* of its `present` word */
    uint32_t count;
    const gctap_field* fields;
} gctap_schema;

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names. */
#define GCTAP_SCHEMA_ENTRY(S, KIND, text, field, element) \
    {text, GCTAP_KIND_##KIND, (offsetof(S, field) - offsetof(S, present)) / 8, element},
#define GCTAP_SCHEMA_ID(S, name, type) GCTAP_SCHEMA_ENTRY(S, ID, #name, name, NULL)
#define GCTAP_SCHEMA_INT(S, name, type) GCTAP_SCHEMA_ENTRY(S, INT, #name, name, NULL)
#define GCTAP_SCHEMA_REAL(S, name, type) GCTAP_SCHEMA_ENTRY(S, REAL, #name, name, NULL)
#define GCTAP_SCHEMA_SPAN(S, name, type) GCTAP_SCHEMA_ENTRY(S, SPAN, #name, name##_ns, NULL)
#define GCTAP_SCHEMA_NS(S, name, type) GCTAP_SCHEMA_ENTRY(S, NS, #name, name##_ns, NULL)
#define GCTAP_SCHEMA_FLAG(S, name, type) GCTAP_SCHEMA_ENTRY(S, FLAG, #name, name, NULL)
#define GCTAP_SCHEMA_ENUM(S, name, type) GCTAP_SCHEMA_ENTRY(S, ENUM, #name, name, NULL)
#define GCTAP_SCHEMA_TEXT(S, name, type) GCTAP_SCHEMA_ENTRY(S, TEXT, #name, name, NULL)
#define GCTAP_SCHEMA_LIST(S, name, type) GCTAP_SCHEMA_ENTRY(S, LIST, #name, name, gctap_schema_of_##type)
#define GCTAP_SCHEMA_FIELD(S, KIND, name, type) GCTAP_SCHEMA_##KIND(S, name, type)
#define GCTAP_SCHEMA_RECORD(name, Class) \
    static inline const gctap_schema* gctap_schema_of_##Class(void) { \
        static const gctap_field fields[] = {GCTAP_FIELDS_##name(GCTAP_SCHEMA_FIELD, gctap_##name)}; \
        static const gctap_schema schema = { \
            #name, sizeof(gctap_##name), offsetof(gctap_##name, present), sizeof fields / sizeof fields[0], fields}; \
        return &schema; \
    }
#define GCTAP_SCHEMA_EVENT(name, Class, CONSTANT, number) GCTAP_SCHEMA_RECORD(name, Class)
#define GCTAP_SCHEMA_CASE(name, Class, CONSTANT, number) case (number): return gctap_schema_of_##Class();
/* NOLINTEND(bugprone-macro-parentheses) */

GCTAP_RECORDS(GCTAP_SCHEMA_RECORD)
GCTAP_HOOKS(GCTAP_SCHEMA_EVENT)

/* The schema of a hook's event; null for a hook that this SDK does not know. */
static inline const gctap_schema* gctap_schema_of(uint32_t hook) {
    switch (hook) {
        GCTAP_HOOKS(GCTAP_SCHEMA_CASE)
        default: return NULL;
    }
}
/* clang-format on */

#endif
