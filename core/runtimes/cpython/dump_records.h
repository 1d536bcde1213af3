/* The dump that the CPython probe writes, as CPython has no format of its own. It holds no object's contents.
 *
 * After the magic come records in this machine's byte order. Each begins with a tag of one byte. Objects are numbered
 * from 0 in the order of their records, and so are types and names. */
#pragma once

#include <stdint.h>

#define CPYTHON_DUMP_MAGIC "gctap CPython heap 1\n"

enum {
    CPYTHON_DUMP_TYPE = 1,  /* a byte of CPYTHON_IS_ flags, a byte of length, and its name */
    CPYTHON_DUMP_NAME,      /* the same, with a CPYTHON_NAMES_ value in the place of the flags */
    CPYTHON_DUMP_OBJECT,    /* cpython_dumped_object. The first is sys.modules. */
    CPYTHON_DUMP_ELEMENT,   /* the uint32_t number of an object to which the last one refers */
    CPYTHON_DUMP_ATTRIBUTE, /* the same, and then the uint32_t number of that reference's name */
    CPYTHON_DUMP_TITLE,     /* the uint32_t number of a name for the last object */
    CPYTHON_DUMP_END,
};

enum { CPYTHON_IS_SCOPE = 1, CPYTHON_IS_INNER = 2, CPYTHON_IS_COLLECTION = 4 };
enum { CPYTHON_NAMES_ATTRIBUTE, CPYTHON_NAMES_VARIABLE, CPYTHON_NAMES_INTERNAL };

typedef struct cpython_dumped_object {
    uint64_t bytes;
    uint32_t type;
    uint32_t references; /* to it, by CPython's own count; 0 if it is immortal */
} cpython_dumped_object;
