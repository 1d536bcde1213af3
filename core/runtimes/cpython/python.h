/* The parts of CPython's C API that the probe calls, which have the same form from 3.8 on. */
#pragma once

#include "runtimes/shared/probe.h"

#include <stdio.h>

typedef struct py_object py_object;
typedef py_object* py_function(py_object* self, py_object* const* arguments, ssize_t count, py_object* names);

enum { PY_FASTCALL_WITH_KEYWORDS = 0x82, PY_RAW_MEMORY = 0, PY_MEMORY = 1, PY_OBJECTS = 2 };

typedef struct py_method {
    const char* name;
    py_function* function;
    int flags;
    const char* doc;
} py_method;

typedef struct py_allocator {
    void* context;
    void* (*allocate)(void* context, size_t size);
    void* (*allocate_zeroed)(void* context, size_t count, size_t size);
    void* (*reallocate)(void* context, void* block, size_t size);
    void (*release)(void* context, void* block);
} py_allocator;

typedef struct py_arena_allocator {
    void* context;
    void* (*allocate)(void* context, size_t size);
    void (*release)(void* context, void* arena, size_t size);
} py_arena_allocator;

/* F(result, name, parameters) */
#define PYTHON_FUNCTIONS(F)                                                         \
    F(const char*, Py_GetVersion, (void))                                           \
    F(int, Py_IsInitialized, (void))                                                \
    F(void, Py_IncRef, (py_object*))                                                \
    F(void, Py_DecRef, (py_object*))                                                \
    F(void, PyErr_Clear, (void))                                                    \
    F(int, PyErr_GivenExceptionMatches, (py_object*, py_object*))                   \
    F(int, PySys_AddAuditHook, (int (*)(const char*, py_object*, void*), void*))    \
    F(void, PyMem_GetAllocator, (int, py_allocator*))                               \
    F(void, PyMem_SetAllocator, (int, py_allocator*))                               \
    F(void, PyObject_GetArenaAllocator, (py_arena_allocator*))                      \
    F(void, PyObject_SetArenaAllocator, (py_arena_allocator*))                      \
    F(py_object*, PyImport_GetModuleDict, (void))                                   \
    F(py_object*, PySys_GetObject, (const char*))                                   \
    F(void*, PyInterpreterState_Head, (void))                                       \
    F(void*, PyInterpreterState_Main, (void))                                       \
    F(void*, PyInterpreterState_ThreadHead, (void*))                                \
    F(void*, PyThreadState_Get, (void))                                             \
    F(void*, PyThreadState_Next, (void*))                                           \
    F(py_object*, PyModule_New, (const char*))                                      \
    F(int, PyModule_AddStringConstant, (py_object*, const char*, const char*))      \
    F(py_object*, PyObject_GetAttrString, (py_object*, const char*))                \
    F(py_object*, PyObject_CallMethod, (py_object*, const char*, const char*, ...)) \
    F(py_object*, PyObject_CallObject, (py_object*, py_object*))                    \
    F(py_object*, PyDict_GetItemString, (py_object*, const char*))                  \
    F(int, PyDict_DelItemString, (py_object*, const char*))                         \
    F(int, PyDict_Next, (py_object*, ssize_t*, py_object**, py_object**))           \
    F(ssize_t, PyList_Size, (py_object*))                                           \
    F(py_object*, PyList_GetItem, (py_object*, ssize_t))                            \
    F(py_object*, PyTuple_GetItem, (py_object*, ssize_t))                           \
    F(int, PyList_Append, (py_object*, py_object*))                                 \
    F(long, PyLong_AsLong, (py_object*))                                            \
    F(const char*, PyUnicode_AsUTF8, (py_object*))                                  \
    F(py_object*, PyCapsule_New, (void*, const char*, void (*)(py_object*)))        \
    F(py_object*, PyCFunction_NewEx, (py_method*, py_object*, py_object*))          \
    F(py_function*, PyCFunction_GetFunction, (py_object*))

#define PYTHON_POINTER(result, name, parameters) result(*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
typedef struct python_api {
    PYTHON_FUNCTIONS(PYTHON_POINTER)
    py_object* none;
    py_object** memory_error;
    py_object* get_threshold;      /* of the gc module; may be null */
    int (*print_allocator)(FILE*); /* may be null */
} python_api;

extern python_api py;

/* attach.c calls these, in probe.c. */

/* Before the interpreter starts. `minor` is its version's second number. */
void cpython_watch_arenas(int minor);
/* Returns whether gctap answered. `earlier` collections have run in this process. */
int cpython_connect(int64_t earlier);
/* In the child of a fork, where no Python code may run yet. */
void cpython_leave_parent(void);
/* For gc.callbacks. */
py_function cpython_on_collection;
/* Set while this thread is in gc.collect(). */
extern PROBE_THREAD_LOCAL int cpython_asked;

/* In reserve.c. */

/* `callbacks` is gc.callbacks. */
void cpython_reserve_memory(py_object* callbacks);
/* The interpreter has asked for an arena, and got one or not. */
void cpython_after_arena(int allocated);

/* In dump_trigger.c. */

/* Call it once, with the gc module. */
void cpython_offer_dumps(py_object* gc);
/* Writes a dump if one is wanted. Call it only where Python code could run. */
void cpython_dump_if_wanted(void);

/* In waits.c. */

/* Call it as a collection starts. */
void cpython_watch_waits(int64_t now, int tid);
/* The part of that collection in which this thread waited and let others run. It is 0 if there are no others, since the
 * whole program is then stopped. */
int64_t cpython_time_waited(int64_t began, int64_t now);

/* In freed_bytes.c. */

/* From the first to the second, it counts what this thread gives back to malloc. The count is negative if it cannot. */
void cpython_count_frees(void);
int64_t cpython_freed_bytes(void);
/* What the interpreter calls in place of free. */
void cpython_on_free(void* block);

/* In native.c. */

/* Starts or stops the sampling of allocations, as gctap now wants. Call it with the GIL. */
void cpython_follow_native(int is_possible);

/* In title.c. */

/* Call it before the program runs, with the process's own arguments. */
void cpython_note_title(int count, char** arguments);
/* Empty for `-c` and for a program on standard input. */
extern char cpython_title[256];

/* In stack.c. */

/* Returns whether this interpreter lets its frames be walked. */
int cpython_prepare_stacks(void);
/* Sends this thread's stack as that of a collection which is about to start. */
void cpython_send_stack(int64_t cycle, int asked);
/* Adds this thread's frames, and clears any exception. */
void cpython_add_frames(probe_stack* stack, int most);
