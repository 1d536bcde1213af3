/* From 3.11 a running function's variables belong to no object. Asking a frame for f_locals would leave a dict behind
 * that keeps them alive, so they are read one by one. */
#include "heap_walk.h"

/* In 3.11, which has no function for that: a frame object, and the interpreter's frame. */
typedef struct frame_3_11 {
    py_head head;
    py_object* back;
    const struct {
        py_object *function, *globals, *builtins, *locals, *code, *frame_object;
        void* before_variables[3];
        py_object* variables[];
    } * running;
} frame_3_11;

static py_object* name_of_thread(py_object* identity) {
    py_object* threading = py.PyDict_GetItemString(py.PyImport_GetModuleDict(), "threading");
    py_object* names = threading != NULL ? walk.PyObject_GenericGetDict(threading, NULL) : NULL;
    py_object* active = names != NULL ? py.PyDict_GetItemString(names, "_active") : NULL;
    py_object* thread = active != NULL ? walk.PyDict_GetItem(active, identity) : NULL;
    py_object* attributes = thread != NULL ? walk.PyObject_GenericGetDict(thread, NULL) : NULL;
    py_object* name = attributes != NULL ? py.PyDict_GetItemString(attributes, "_name") : NULL;
    py.Py_DecRef(attributes);
    py.Py_DecRef(names);
    py.PyErr_Clear();
    return name;
}

void each_running_frame(py_object* frames, void (*found)(py_object* frame, const char* thread)) {
    ssize_t position = 0;
    for (py_object *identity, *frame; frames != NULL && py.PyDict_Next(frames, &position, &identity, &frame);) {
        py_object* name = name_of_thread(identity);
        for (; frame != NULL; py.Py_DecRef(frame = walk.PyFrame_GetBack(frame))) {
            found(frame, name != NULL ? walk_text(name) : NULL);
        }
    }
    py.PyErr_Clear();
}

static py_object* variable_of(py_object* frame, py_object* code, ssize_t index, py_object* name) {
    if (walk.PyFrame_GetVar != NULL) {
        py_object* value = walk.PyFrame_GetVar(frame, name);
        py.Py_DecRef(value);
        return value;
    }
    const frame_3_11* known = (const void*)frame;
    const int is_as_expected = strncmp(py.Py_GetVersion(), "3.11.", 5) == 0 && known->running->code == code &&
                               known->running->frame_object == frame;
    return is_as_expected ? known->running->variables[index] : NULL;
}

void each_local(py_object* frame, void (*found)(py_object* value, const char* name, const char* function)) {
    py_object* code = walk.PyFrame_GetCode(frame);
    py_object* function = py.PyObject_GetAttrString(code, "co_qualname");
    py_object* names = function != NULL ? py.PyObject_GetAttrString(code, "co_varnames") : NULL;
    py_object* name = NULL;
    for (ssize_t index = 0; names != NULL && (name = py.PyTuple_GetItem(names, index)) != NULL; index++) {
        py_object* value = variable_of(frame, code, index, name);
        py.PyErr_Clear();
        if (value != NULL) found(value, walk_text(name), walk_text(function));
    }
    py.Py_DecRef(names);
    py.Py_DecRef(function);
    py.Py_DecRef(code);
    py.PyErr_Clear();
}
