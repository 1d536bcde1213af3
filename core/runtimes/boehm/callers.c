/* The stack of a call that asks for a collection. gctap looks the addresses up, in its own process. */
#include "libgc.h"

#include <link.h>

static PROBE_THREAD_LOCAL const boehm_callers* current;
/* As of the last cycle. The ring may be read only under the collector's lock, as the child of a fork replaces it. */
static int wants_stacks;

void boehm_follow_demand(void) {
    __atomic_store_n(&wants_stacks, probe_wants_detail(GCTAP_DETAIL_STACKS), __ATOMIC_RELAXED);
}

/* The first walk loads the unwinder, which allocates, so this must not run under the collector's lock. */
void boehm_begin_request(const char* function, boehm_callers* callers) {
    static int (*walk)(void**, int);
    const int saved_errno = errno;
    const int wanted = __atomic_load_n(&wants_stacks, __ATOMIC_RELAXED) &&
                       (walk != NULL || PROBE_FIND(walk, RTLD_DEFAULT, "backtrace"));
    callers->count = wanted ? walk(callers->addresses, PROBE_MOST_FRAMES) : 0;
    current = callers;
    boehm_request = function;
    errno = saved_errno;
}

typedef struct lookup {
    uintptr_t address;
    const char* file;
    uintptr_t base;
} lookup;

static int find_file(struct dl_phdr_info* file, size_t size, void* data) {
    (void)size;
    lookup* wanted = data;
    for (const ElfW(Phdr)* each = file->dlpi_phdr; each < file->dlpi_phdr + file->dlpi_phnum; each++) {
        if (each->p_type != PT_LOAD || wanted->address - (file->dlpi_addr + each->p_vaddr) >= each->p_memsz) continue;
        *wanted = (lookup){wanted->address, file->dlpi_name, file->dlpi_addr};
        return 1;
    }
    return 0;
}

static lookup look_up(uintptr_t address) {
    lookup found = {address};
    dl_iterate_phdr(find_file, &found);
    return found;
}

void boehm_send_callers(int64_t cycle) {
    static probe_stack* stack;
    static char program[PROBE_LONGEST_NAME];
    if (current == NULL || current->count == 0) return;
    if (stack == NULL) stack = probe_map(sizeof *stack);
    if (stack == NULL || (program[0] == '\0' && readlink("/proc/self/exe", program, sizeof program - 1) < 0)) return;
    const char* probe = look_up((uintptr_t)program).file;
    stack->size = 0;
    for (int i = 0; i < current->count; i++) {
        const lookup found = look_up((uintptr_t)current->addresses[i]);
        if (found.file == NULL || found.file == probe) continue;
        probe_add_frame(stack, NULL, found.file[0] != '\0' ? found.file : program,
                        (int64_t)(found.address - found.base));
    }
    const probe_stack_record record = {cycle};
    probe_send_stack(PROBE_RECORD_STACK, &record, sizeof record, stack);
}
