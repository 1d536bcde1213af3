/* Gets a callback into gc.callbacks, and leaves as little else behind as it can. The first moment at which C code
 * from outside can run in a working interpreter is an audit event. */
#include "python.h"

#include <link.h>
#include <pthread.h>

#include "trial.h"

extern void PySys_AddAuditHook(void) __attribute__((weak, visibility("default")));

python_api py;
PROBE_THREAD_LOCAL int cpython_asked;

static struct {
    py_allocator raw;
    void** audit_entry;
    int attached;
    py_function* collect;
    int count;
    char** arguments;
} attaching;

static py_object* loaded_module(const char* name) { return py.PyDict_GetItemString(py.PyImport_GetModuleDict(), name); }

/* An import would show in sys.modules and in -X importtime. */
static py_object* private_gc_module(void) {
    py_object* gc = loaded_module("gc");
    py.Py_IncRef(gc);
    py_object* imp = loaded_module("_imp");
    py_object* spec = gc == NULL && imp != NULL ? py.PyModule_New("spec") : NULL;
    if (spec != NULL && py.PyModule_AddStringConstant(spec, "name", "gc") == 0) {
        gc = py.PyObject_CallMethod(imp, "create_builtin", "O", spec);
        if (gc != NULL) py.Py_DecRef(py.PyObject_CallMethod(imp, "exec_builtin", "O", gc));
        if (loaded_module("gc") != NULL) py.PyDict_DelItemString(py.PyImport_GetModuleDict(), "gc");
    }
    py.Py_DecRef(spec);
    py.PyErr_Clear();
    return gc;
}

static int64_t collections_so_far(py_object* gc) {
    py_object* generations = py.PyObject_CallMethod(gc, "get_stats", NULL);
    if (generations == NULL) return -1;
    int64_t total = 0;
    for (ssize_t i = 0; i < py.PyList_Size(generations); i++) {
        py_object* count = py.PyDict_GetItemString(py.PyList_GetItem(generations, i), "collections");
        if (count != NULL) total += py.PyLong_AsLong(count);
    }
    py.Py_DecRef(generations);
    return total;
}

static py_object* collect_on_request(py_object* self, py_object* const* arguments, ssize_t count, py_object* names) {
    cpython_asked = 1;
    py_object* result = attaching.collect(self, arguments, count, names);
    cpython_asked = 0;
    return result;
}

/* A callback is not told the cause. So the C function behind gc.collect is wrapped, which Python code cannot see.
 * Its method table entry is the first field after the object header, whose size depends on the build. */
static void watch_requests(py_object* gc) {
    py_object* collect = py.PyObject_GetAttrString(gc, "collect");
    py_object* type = collect != NULL ? py.PyObject_GetAttrString(py.none, "__class__") : NULL;
    py_object* header = type != NULL ? py.PyObject_GetAttrString(type, "__basicsize__") : NULL;
    attaching.collect = header != NULL ? py.PyCFunction_GetFunction(collect) : NULL;
    if (attaching.collect != NULL) {
        py_method* method = *(py_method**)(void*)((char*)collect + py.PyLong_AsLong(header));
        if (method->function == attaching.collect && method->flags == PY_FASTCALL_WITH_KEYWORDS) {
            method->function = collect_on_request;
        }
    }
    py.Py_DecRef(header);
    py.Py_DecRef(type);
    py.Py_DecRef(collect);
    py.PyErr_Clear();
}

static void on_callback_freed(py_object* capsule) {
    (void)capsule;
    if (py.Py_IsInitialized()) probe_withdraw("pause_end", "the program took gctap's callback out of gc.callbacks");
}

static void attach(void) {
    static py_method method = {"gctap", cpython_on_collection, PY_FASTCALL_WITH_KEYWORDS, NULL};
    py_object* gc = private_gc_module();
    if (gc == NULL) return;
    watch_requests(gc);
    py_object* callbacks = py.PyObject_GetAttrString(gc, "callbacks");
    py_object* witness = callbacks != NULL ? py.PyCapsule_New(&method, NULL, on_callback_freed) : NULL;
    py_object* callback = witness != NULL ? py.PyCFunction_NewEx(&method, witness, NULL) : NULL;
    py.get_threshold = py.PyObject_GetAttrString(gc, "get_threshold");
    cpython_note_title(attaching.count, attaching.arguments);
    /* Asking allocates, which can start a collection the first time. */
    collections_so_far(gc);
    if (callback != NULL && cpython_connect(collections_so_far(gc))) {
        py.PyList_Append(callbacks, callback);
        pthread_atfork(NULL, NULL, cpython_leave_parent);
        cpython_reserve_memory(callbacks);
        cpython_offer_dumps(gc);
    }
    py.Py_DecRef(callback);
    py.Py_DecRef(witness);
    py.Py_DecRef(callbacks);
    py.Py_DecRef(gc);
    py.PyErr_Clear();
}

/* While any audit hook exists, id(), sys._getframe() and many more build an event, and no call removes one. The hooks
 * are a list whose head is in _PyRuntime and whose entries begin with the link. Ours is left allocated: the caller
 * still reads it, and with -X dev it could not be freed by the allocator that has since been set. */
static void remove_audit_hook(void) {
    void** words = probe_symbol(RTLD_DEFAULT, "_PyRuntime");
    const ElfW(Sym)* symbol = NULL;
    Dl_info place;
    if (words == NULL || attaching.audit_entry == NULL) return;
    if (dladdr1(words, &place, (void**)&symbol, RTLD_DL_SYMENT) == 0 || symbol == NULL) return;
    for (size_t i = 0; i < symbol->st_size / sizeof *words; i++) {
        if (words[i] != attaching.audit_entry) continue;
        words[i] = *attaching.audit_entry;
        return;
    }
}

static int on_audit_event(const char* event, py_object* arguments, void* data) {
    (void)event, (void)arguments, (void)data;
    if (attaching.attached || !py.Py_IsInitialized()) return 0;
    attaching.attached = 1;
    const int saved_errno = errno;
    remove_audit_hook();
    cpython_run_trial();
    if (probe_source.ring == NULL) attach();
    errno = saved_errno;
    return 0;
}

static void* note_audit_entry(void* context, size_t size) {
    attaching.audit_entry = attaching.raw.allocate(context, size);
    return attaching.audit_entry;
}

/* glibc hands a constructor the program's arguments. */
__attribute__((constructor)) static void look_for_cpython(int count, char** arguments) {
    if (PySys_AddAuditHook == NULL || !probe_enabled("cpython")) return;
#define PYTHON_FIND(result, name, parameters) PROBE_FIND(py.name, RTLD_DEFAULT, #name)&&
    if (!(PYTHON_FUNCTIONS(PYTHON_FIND) PROBE_FIND(py.none, RTLD_DEFAULT, "_Py_NoneStruct"))) return;
    const char* version = py.Py_GetVersion();
    /* Another library's constructor may have started the interpreter, and this thread may not hold its lock. */
    if (strncmp(version, "3.", 2) != 0 || py.Py_IsInitialized()) return;
    const int saved_errno = errno;
    attaching.count = count;
    attaching.arguments = arguments;
    (void)PROBE_FIND(py.memory_error, RTLD_DEFAULT, "PyExc_MemoryError");
    (void)PROBE_FIND(py.print_allocator, RTLD_DEFAULT, "_PyObject_DebugMallocStats");
    cpython_watch_arenas(version[3] == '.' ? version[2] - '0' : 10 * (version[2] - '0') + version[3] - '0');

    py.PyMem_GetAllocator(PY_RAW_MEMORY, &attaching.raw);
    py_allocator noting = attaching.raw;
    noting.allocate = note_audit_entry;
    py.PyMem_SetAllocator(PY_RAW_MEMORY, &noting);
    py.PySys_AddAuditHook(on_audit_event, NULL);
    py.PyMem_SetAllocator(PY_RAW_MEMORY, &attaching.raw);
    errno = saved_errno;
}
