/* CPython tells how many objects a collection has freed, but not their size, and one cycle can hold a huge buffer. All
 * that is larger than 512 bytes comes from malloc, so the interpreter's calls of free show it. */
#include "python.h"

#include "runtimes/shared/imports.h"
#include "runtimes/shared/malloc_sampler.h"

static struct {
    int tried;
    wrapping free;
    size_t (*size_of)(void* block); /* null unless free is wrapped */
} frees;

static PROBE_THREAD_LOCAL int counting;
static PROBE_THREAD_LOCAL int64_t freed_bytes;

void cpython_on_free(void* block) {
    if (counting && block != NULL) freed_bytes += (int64_t)frees.size_of(block);
    malloc_note_free(block);
    WRAPPED(frees.free, free)(block);
}

/* Only the allocator that made a block knows its size. */
static void wrap_free(void) {
    const void* interpreter = (const void*)py.Py_GetVersion;
    void* size_of = probe_symbol(RTLD_DEFAULT, "malloc_usable_size");
    Dl_info places[2];
    if (!dladdr(imported_function(interpreter, "free"), &places[0]) || !dladdr(size_of, &places[1]) ||
        places[0].dli_fbase != places[1].dli_fbase) {
        return;
    }
    if (wrap_import(&frees.free, interpreter, "free", (void*)cpython_on_free))
        frees.size_of = (size_t(*)(void*))size_of;
}

void cpython_count_frees(void) {
    if (!frees.tried++) wrap_free();
    frees.tried = 1;
    freed_bytes = 0;
    counting = frees.size_of != NULL;
}

int64_t cpython_freed_bytes(void) {
    counting = 0;
    return frees.size_of != NULL ? freed_bytes : -1;
}
