/* Notices that `gctap heap` wants a dump, with no thread and no signal. A program that is not quite idle collects, or
 * reads the clock: every event loop does, and every wait with a timeout. */
#include "heap_walk.h"

#include "runtimes/shared/imports.h"

walk_api walk;

static struct {
    py_object* gc;
    int (*add_pending_call)(int (*)(void*), void*);
    int (*holds_gil)(void);
    uint64_t noticed;
    int is_dumping;
    wrapping clock;
} trigger;

/* Returns why this interpreter cannot be dumped; null if it can. */
static const char* prepare_walk(void) {
#define WALK_FIND(result, name, parameters) PROBE_FIND(walk.name, RTLD_DEFAULT, #name)&&
    if (!(WALK_FUNCTIONS(WALK_FIND) 1)) return "that takes CPython 3.9 or later";
    (void)PROBE_FIND(walk.PyFrame_GetVar, RTLD_DEFAULT, "PyFrame_GetVar");
    if (strstr(py.Py_GetVersion(), "free-threading") != NULL) return "without a GIL, its threads cannot be held still";
    if (py.PyInterpreterState_Head() != py.PyInterpreterState_Main()) return "it runs subinterpreters";
    const py_type* dict = probe_symbol(RTLD_DEFAULT, "PyDict_Type");
    const py_type* module = probe_symbol(RTLD_DEFAULT, "PyModule_Type");
    const int is_known = type_of(py.PyImport_GetModuleDict()) == dict && type_of(trigger.gc) == module &&
                         dict->base == probe_symbol(RTLD_DEFAULT, "PyBaseObject_Type") && dict->dict_offset == 0 &&
                         module->dict_offset == sizeof(py_head) && is_named(dict, "dict");
    return is_known ? NULL : "its objects are not laid out as gctap expects";
}

static int call_gc(const char* function) {
    py_object* result = py.PyObject_CallMethod(trigger.gc, function, NULL);
    const int is_true = result != NULL && py.PyLong_AsLong(result) == 1;
    py.Py_DecRef(result);
    py.PyErr_Clear();
    return is_true;
}

void cpython_dump_if_wanted(void) {
    if (probe_wanted_dump() == 0 || trigger.gc == NULL || trigger.is_dumping || !py.Py_IsInitialized()) return;
    const int saved_errno = errno;
    probe_dump dump;
    if (probe_begin_dump(&dump, probe_take_dump_request())) {
        trigger.is_dumping = 1;
        dump.failure = prepare_walk();
        if (dump.failure == NULL) {
            const int was_enabled = call_gc("isenabled");
            call_gc("disable");
            cpython_walk_heap(&dump, trigger.gc);
            if (was_enabled) call_gc("enable");
        }
        probe_end_dump(&dump);
        trigger.is_dumping = 0;
    }
    errno = saved_errno;
}

static int on_pending_call(void* unused) {
    (void)unused;
    cpython_dump_if_wanted();
    return 0;
}

/* The interpreter reads the clock inside its own locks too, but then does not hold the GIL. */
static int on_clock(clockid_t clock, struct timespec* time) {
    const uint64_t request = probe_wanted_dump();
    if (request != 0 && py.Py_IsInitialized() && trigger.holds_gil() &&
        __atomic_exchange_n(&trigger.noticed, request, __ATOMIC_RELAXED) != request) {
        trigger.add_pending_call(on_pending_call, NULL);
    }
    return WRAPPED(trigger.clock, clock_gettime)(clock, time);
}

void cpython_offer_dumps(py_object* gc) {
    py.Py_IncRef(gc);
    trigger.gc = gc;
    if (strstr(py.Py_GetVersion(), "free-threading") == NULL &&
        PROBE_FIND(trigger.add_pending_call, RTLD_DEFAULT, "Py_AddPendingCall") &&
        PROBE_FIND(trigger.holds_gil, RTLD_DEFAULT, "PyGILState_Check")) {
        wrap_import(&trigger.clock, (const void*)trigger.holds_gil, "clock_gettime", (void*)on_clock);
    }
}
