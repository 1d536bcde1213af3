/* The script or module that the interpreter was asked to run. */
#include "python.h"

char cpython_title[256];

static const char* text_at(py_object* list, ssize_t index) {
    py_object* item = index >= 0 && index < py.PyList_Size(list) ? py.PyList_GetItem(list, index) : NULL;
    const char* text = item != NULL ? py.PyUnicode_AsUTF8(item) : NULL;
    return text != NULL ? text : "";
}

/* Until the module has been found, sys.argv has "-m" in the place of the last argument that the interpreter took for
 * itself. That argument is the module's name, or "-mNAME" with perhaps other one-letter options before the m. */
static const char* module_name(ssize_t remaining, int count, char** arguments) {
    const ssize_t at = count - remaining;
    if (at < 1) return "";
    const char* letter = arguments[at][0] == '-' ? strchr(arguments[at], 'm') : NULL;
    return letter != NULL ? letter + 1 : arguments[at];
}

void cpython_note_title(int count, char** arguments) {
    py_object* argv = py.PySys_GetObject("argv");
    const char* first = argv != NULL ? text_at(argv, 0) : "";
    const char* title = first[0] == '-' ? "" : probe_file_name(first);
    if (strcmp(first, "-m") == 0) title = module_name(py.PyList_Size(argv), count, arguments);
    snprintf(cpython_title, sizeof cpython_title, "%s", title);
    py.PyErr_Clear();
}
