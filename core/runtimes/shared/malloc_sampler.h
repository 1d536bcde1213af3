/* Samples the blocks that a process gets from malloc, and follows them until they are freed. It wraps what each loaded
 * library imports, so it works with any allocator, begins at any time, and costs nothing until then. */
#pragma once

#include <stddef.h>

#include "stack_record.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Its functions are called on any thread, from inside the allocator's caller. */
typedef struct malloc_client {
    /* Sends the record, with the calling thread's stack if it is that of a new block. Returns 0 if it could not. */
    int (*send)(const probe_native_record* record);
    /* Whether this thread is in an allocator whose own blocks the client reports. It may be null. */
    int (*is_in_own_allocator)(void);
    /* A wrapper of free that the client has put in some library, and that calls malloc_note_free(). It may be null. */
    void* own_free;
} malloc_client;

/* Starts sampling, or wraps the libraries that have been loaded since the last call. For one thread at a time, which
 * is not inside the dynamic loader. Returns 0 if there is no memory for it. */
int malloc_follow(const malloc_client* client);
void malloc_stop(void);

/* For an allocator of the runtime's own. The first returns whether it took a sample. */
int malloc_note_block(void* block, size_t size);
void malloc_note_free(void* block);

#ifdef __cplusplus
}
#endif
