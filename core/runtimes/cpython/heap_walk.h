/* What the files that dump CPython's heap share. All of it runs with the GIL held and the collector off, and calls no
 * Python code, so no object comes or goes meanwhile and none needs a reference. */
#pragma once

#include "python.h"

#include "dump_records.h"
#include "runtimes/shared/dump_writer.h"

/* F(result, name, parameters) */
#define WALK_FUNCTIONS(F)                                          \
    F(int, PyObject_IS_GC, (py_object*))                           \
    F(py_object*, PyObject_CallFunctionObjArgs, (py_object*, ...)) \
    F(py_object*, PyObject_GenericGetDict, (py_object*, void*))    \
    F(py_object*, PyDict_GetItem, (py_object*, py_object*))        \
    F(py_object*, _PyType_Lookup, (py_object*, py_object*))        \
    F(py_object*, PyUnicode_FromString, (const char*))             \
    F(py_object*, PyFrame_GetBack, (py_object*))                   \
    F(py_object*, PyFrame_GetCode, (py_object*))

typedef struct walk_api {
    WALK_FUNCTIONS(PYTHON_POINTER)
    py_object* (*PyFrame_GetVar)(py_object*, py_object*); /* from 3.12 */
} walk_api;

extern walk_api walk;

/* The beginnings of CPython's structs, which are the same in every build with a GIL from 3.9 on. */
typedef struct py_head {
    ssize_t references;
    struct py_type* type;
} py_head;

typedef int py_visit(py_object* object, void* data);

typedef struct py_type {
    py_head head;
    ssize_t size;
    const char* name;
    ssize_t basic_size;
    void* before_flags[16];
    unsigned long flags;
    const char* doc;
    int (*traverse)(py_object*, py_visit*, void*);
    void* before_base[8];
    struct py_type* base;
    py_object* dict;
    void* before_dict_offset[2];
    ssize_t dict_offset;
} py_type;

static inline py_type* type_of(const py_object* object) { return ((const py_head*)(const void*)object)->type; }
static inline int is_named(const py_type* type, const char* name) { return strcmp(type->name, name) == 0; }
/* The text of a str; "?" for anything else. */
const char* walk_text(py_object* object);

/* In object_table.c. */

enum { ROLE_NONE, ROLE_ATTRIBUTES, ROLE_MODULE, ROLE_CLASS, ROLE_FRAME };

typedef struct table_entry {
    py_object* object;
    /* For a type or a str, its number among the dump's types or names, plus 1. For a namespace, its owner's number
     * among the objects. For a running frame, the number of its thread's name. */
    uint32_t detail;
    uint32_t role;
} table_entry;

/* Numbers objects in the order in which they are found. Its memory is its own, and never the program's allocator's. */
typedef struct object_table {
    table_entry* entries;
    uint32_t* slots; /* an entry's number, plus 1 */
    uint32_t count;
    uint32_t capacity;
    int is_full;
} object_table;

/* The entries may move. If there is no room, it sets `is_full` and returns 0. */
uint32_t table_number(object_table* table, py_object* object);
void table_free(object_table* table);

/* In running_frames.c. */

/* Calls `found` for each frame of each thread in sys._current_frames(). `thread` is null if it has no name. */
void each_running_frame(py_object* frames, void (*found)(py_object* frame, const char* thread));
/* Calls `found` for each of a running frame's variables, where the frame's own traversal does not give them. */
void each_local(py_object* frame, void (*found)(py_object* value, const char* name, const char* function));

/* In heap_walk.c. */

void cpython_walk_heap(probe_dump* dump, py_object* gc);
