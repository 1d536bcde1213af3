/* The Python stack of the thread that collects. A threshold is passed by an allocation, so that stack is a sample of
 * the code that allocates containers. */
#include "python.h"

/* F(result, name, parameters) */
#define FRAME_FUNCTIONS(F)                                    \
    F(py_object*, PyEval_GetFrame, (void))                    \
    F(py_object*, PyFrame_GetBack, (py_object*))              \
    F(py_object*, PyFrame_GetCode, (py_object*))              \
    F(int, PyFrame_GetLineNumber, (py_object*))               \
    F(py_object*, PyObject_GetAttr, (py_object*, py_object*)) \
    F(py_object*, PyUnicode_InternFromString, (const char*))

static struct {
    FRAME_FUNCTIONS(PYTHON_POINTER)
    py_object* function_attribute;
    py_object* file_attribute;
    probe_allowance allowances[2]; /* for thresholds, and for the program's own calls */
    probe_stack* stack;
} frames;

int cpython_prepare_stacks(void) {
#define FRAME_FIND(result, name, parameters) PROBE_FIND(frames.name, RTLD_DEFAULT, #name)&&
    if (frames.stack != NULL) return 1;
    if (!(FRAME_FUNCTIONS(FRAME_FIND) 1)) return 0;
    const int has_qualified_names = probe_number(py.Py_GetVersion() + strlen("3.")) >= 11;
    frames.function_attribute = frames.PyUnicode_InternFromString(has_qualified_names ? "co_qualname" : "co_name");
    frames.file_attribute = frames.PyUnicode_InternFromString("co_filename");
    if (frames.function_attribute != NULL && frames.file_attribute != NULL)
        frames.stack = probe_map(sizeof *frames.stack);
    py.PyErr_Clear();
    return frames.stack != NULL;
}

/* The code object keeps the text alive. Null for a name that is not Unicode. */
static const char* text_of(py_object* code, py_object* attribute) {
    py_object* name = frames.PyObject_GetAttr(code, attribute);
    const char* text = name != NULL ? py.PyUnicode_AsUTF8(name) : NULL;
    py.Py_DecRef(name);
    if (text == NULL) py.PyErr_Clear();
    return text;
}

static int add_frame(probe_stack* stack, py_object* frame) {
    py_object* code = frames.PyFrame_GetCode(frame);
    const int line = frames.PyFrame_GetLineNumber(frame);
    const int added = probe_add_frame(stack, text_of(code, frames.function_attribute),
                                      text_of(code, frames.file_attribute), line > 0 ? line : 0);
    py.Py_DecRef(code);
    return added;
}

void cpython_add_frames(probe_stack* stack, int most) {
    py_object* frame = frames.PyEval_GetFrame();
    py.Py_IncRef(frame);
    for (int depth = 1; frame != NULL; depth++) {
        py_object* caller = add_frame(stack, frame) && depth < most ? frames.PyFrame_GetBack(frame) : NULL;
        py.Py_DecRef(frame);
        frame = caller;
    }
    py.PyErr_Clear();
}

void cpython_send_stack(int64_t cycle, int asked) {
    if (frames.stack == NULL) return;
    const int64_t began = gctap_now();
    probe_allowance* allowance = &frames.allowances[asked != 0];
    const probe_stack_record record = {cycle, !probe_can_afford(allowance, began)};
    frames.stack->size = 0;
    cpython_add_frames(frames.stack, record.leaf_only ? 1 : PROBE_MOST_FRAMES);
    if (frames.stack->size > 0) probe_send_stack(PROBE_RECORD_STACK, &record, sizeof record, frames.stack);
    /* A walk takes microseconds. One that seems to take much longer has lost its processor, which is not its cost. */
    const int64_t elapsed = gctap_now() - began;
    if (!record.leaf_only) probe_spend(allowance, began, elapsed < 200000 ? elapsed : 200000);
}
