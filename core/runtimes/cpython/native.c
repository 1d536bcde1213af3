/* The profile `native`: samples of what the interpreter's allocators and malloc hand out, with the Python stack. */
#include "python.h"

#include "runtimes/shared/malloc_sampler.h"

/* F(result, name, parameters) */
#define STATE_FUNCTIONS(F)                                        \
    F(int, PyGILState_Check, (void))                              \
    F(void, PyErr_Fetch, (py_object**, py_object**, py_object**)) \
    F(void, PyErr_Restore, (py_object*, py_object*, py_object*))

static struct {
    STATE_FUNCTIONS(PYTHON_POINTER)
    int (*PyGC_Disable)(
        void); /* these two are null in 3.9, where a walk makes no object that could start a collection */
    int (*PyGC_Enable)(void);
    int sampling;
    py_allocator next[PY_OBJECTS + 1]; /* those that the hooks call, if they are in place */
    probe_stack* stack;
} native;

/* Set while this thread is in pymalloc, which may call malloc in any state, or is taking a stack. */
static PROBE_THREAD_LOCAL int is_inside;

static int is_in_own_allocator(void) { return is_inside; }

static void walk_stack(void) {
    py_object* exception[3];
    native.PyErr_Fetch(&exception[0], &exception[1], &exception[2]);
    const int was_enabled = native.PyGC_Disable != NULL && native.PyGC_Disable();
    cpython_add_frames(native.stack, PROBE_MOST_FRAMES);
    if (was_enabled) native.PyGC_Enable();
    native.PyErr_Restore(exception[0], exception[1], exception[2]);
}

static int send_record(const probe_native_record* record) {
    /* The interpreter frees all that is left as it ends, which would hide what was alive. */
    if (probe_source.ring == NULL || !py.Py_IsInitialized()) return 0;
    const int has_stack =
        record->size > 0 && native.PyGILState_Check() && py.PyInterpreterState_Head() == py.PyInterpreterState_Main();
    if (has_stack) {
        const int was_inside = is_inside;
        is_inside = 1;
        native.stack->size = 0;
        walk_stack();
        is_inside = was_inside;
    }
    const size_t frames = has_stack ? native.stack->size : 0;
    char* room = record->size > 0 ? probe_reserve_spare(sizeof *record + frames)
                                  : gctap_ring_reserve(probe_source.ring, probe_source.capacity, sizeof *record);
    if (room == NULL) return 0;
    memcpy(room, record, sizeof *record);
    memcpy(room + sizeof *record, native.stack->bytes, frames);
    gctap_ring_commit(room, PROBE_RECORD_MALLOC);
    return 1;
}

static const malloc_client client = {send_record, is_in_own_allocator, (void*)cpython_on_free};

/* An extension that was loaded after the last collection is wrapped at the next sample. */
static void* leave(int was_inside, void* block, size_t size) {
    is_inside = was_inside;
    if (!was_inside && malloc_note_block(block, size) && native.sampling) malloc_follow(&client);
    return block;
}

static int enter(void) {
    const int was_inside = is_inside;
    is_inside = 1;
    return was_inside;
}

static void* allocate(void* next, size_t size) {
    const py_allocator* allocator = next;
    const int was_inside = enter();
    return leave(was_inside, allocator->allocate(allocator->context, size), size);
}

static void* allocate_zeroed(void* next, size_t count, size_t size) {
    const py_allocator* allocator = next;
    const int was_inside = enter();
    return leave(was_inside, allocator->allocate_zeroed(allocator->context, count, size), count * size);
}

static void* reallocate(void* next, void* block, size_t size) {
    const py_allocator* allocator = next;
    malloc_note_free(block);
    const int was_inside = enter();
    return leave(was_inside, allocator->reallocate(allocator->context, block, size), size);
}

static void release(void* next, void* block) {
    const py_allocator* allocator = next;
    malloc_note_free(block);
    allocator->release(allocator->context, block);
}

/* A hook that another, such as tracemalloc's, has been put over must stay, and then only passes calls on. */
static void set_hooks(int wanted) {
    for (int domain = PY_MEMORY; domain <= PY_OBJECTS; domain++) {
        py_allocator* next = &native.next[domain];
        py_allocator hook = {next, allocate, allocate_zeroed, reallocate, release};
        py_allocator current;
        py.PyMem_GetAllocator(domain, &current);
        if (wanted && next->allocate == NULL) {
            *next = current;
            py.PyMem_SetAllocator(domain, &hook);
        } else if (!wanted && current.context == next) {
            py.PyMem_SetAllocator(domain, next);
            next->allocate = NULL;
        }
    }
}

static int prepare(void) {
#define STATE_FIND(result, name, parameters) PROBE_FIND(native.name, RTLD_DEFAULT, #name)&&
    if (native.stack != NULL) return 1;
    if (!(STATE_FUNCTIONS(STATE_FIND) cpython_prepare_stacks())) return 0;
    (void)(STATE_FIND(, PyGC_Enable, ) PROBE_FIND(native.PyGC_Disable, RTLD_DEFAULT, "PyGC_Disable"));
    return (native.stack = probe_map(sizeof *native.stack)) != NULL;
}

void cpython_follow_native(int is_possible) {
    const int wanted = is_possible && probe_wants_detail(GCTAP_DETAIL_NATIVE) && prepare() && malloc_follow(&client);
    /* This thread may be inside one of the hooks. */
    if (wanted == native.sampling || is_inside) return;
    native.sampling = wanted;
    set_hooks(wanted);
    if (!wanted) malloc_stop();
}
