/* While gc.callbacks is not empty, the interpreter allocates the callbacks' arguments at each collection, and prints
 * "Exception ignored in" if it cannot. A program that collects after a MemoryError would print that because of us.
 *
 * pymalloc turns to malloc when it gets no arena. So some blocks from malloc are held back, and one is freed when a
 * collection finds no memory. The program's own allocations never get them. */
#include "python.h"

/* A block is too large for glibc's per-thread cache, so that once it is freed it can serve smaller requests. */
enum { BLOCKS = 48, BLOCK_BYTES = 1280, TRIAL_BYTES = 1100 };

static struct {
    const int* collecting;
    int busy; /* interpreters with a lock of their own allocate arenas at the same time */
    int count;
    void* blocks[BLOCKS];
} reserve;

/* No function tells whether a collection has begun. In the collector's state, that flag comes two words before the list
 * of callbacks. The state is a part of the interpreter's from 3.9, and of the runtime's in 3.8. */
static const int* find_collecting_flag(const py_object* callbacks) {
    const int in_runtime = strncmp(py.Py_GetVersion(), "3.8.", 4) == 0;
    void* const* words = in_runtime ? probe_symbol(RTLD_DEFAULT, "_PyRuntime") : py.PyInterpreterState_Main();
    for (size_t i = 2; words != NULL && i < 2048; i++) {
        if (words[i] == callbacks) return (const int*)(const void*)&words[i - 2];
    }
    return NULL;
}

static void refill(void) {
    while (reserve.count < BLOCKS && (reserve.blocks[reserve.count] = malloc(BLOCK_BYTES)) != NULL) reserve.count++;
}

void cpython_reserve_memory(py_object* callbacks) {
    refill();
    reserve.collecting = find_collecting_flag(callbacks);
}

void cpython_after_arena(int allocated) {
    if (reserve.collecting == NULL || __atomic_exchange_n(&reserve.busy, 1, __ATOMIC_ACQUIRE)) return;
    if (allocated || !*reserve.collecting) {
        refill();
    } else if (reserve.count > 0) {
        /* This finds room that any small object can use. The compiler would remove the calls without `volatile`. */
        void* volatile room = malloc(TRIAL_BYTES);
        free(room != NULL ? room : reserve.blocks[--reserve.count]);
    }
    __atomic_store_n(&reserve.busy, 0, __ATOMIC_RELEASE);
}
