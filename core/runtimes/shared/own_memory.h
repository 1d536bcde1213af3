/* Reads this process's memory through the kernel, so that a wrong address gives an error instead of a crash.
 *
 * process_vm_readv would do, but sandboxes such as systemd's kill a process that calls it. Every runtime opens and
 * reads files. The file is closed to a process that has changed its user. */
#pragma once

#include <fcntl.h>
#include <stdint.h>
#include <unistd.h>

/* Returns a descriptor, or -1. Hold it only briefly, as the program may close descriptors that are not its own. */
static inline int open_own_memory(void) { return open("/proc/self/mem", O_RDONLY | O_CLOEXEC); }

/* Returns whether all of it could be read. */
static inline int read_own_memory(int memory, const void* address, void* copy, size_t size) {
    return pread(memory, copy, size, (off_t)(uintptr_t)address) == (ssize_t)size;
}
