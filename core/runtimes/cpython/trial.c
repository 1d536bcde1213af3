#include "python.h"

#include "trial.h"

enum { PY_FILE_INPUT = 257 };

void cpython_run_trial(void) {
    const char* code = getenv("GCTAP_TRIAL_CPYTHON");
    if (code == NULL) return;
    py_object* (*run)(const char*, int, py_object*, py_object*, void*) = NULL;
    py_object* (*new_dictionary)(void) = NULL;
    void (*print_error)(void) = NULL;
    /* A trial that ran without its code would give a wrong answer. */
    if (!PROBE_FIND(run, RTLD_DEFAULT, "PyRun_StringFlags") ||
        !PROBE_FIND(new_dictionary, RTLD_DEFAULT, "PyDict_New") ||
        !PROBE_FIND(print_error, RTLD_DEFAULT, "PyErr_Print")) {
        _exit(125);
    }
    py_object* names = new_dictionary();
    py_object* result = names != NULL ? run(code, PY_FILE_INPUT, names, names, NULL) : NULL;
    if (result == NULL) {
        print_error();
        _exit(125);
    }
    py.Py_DecRef(result);
    py.Py_DecRef(names);
}
