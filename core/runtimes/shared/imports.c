#include "runtimes/shared/probe.h"

#include <link.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>

#include "runtimes/shared/imports.h"

/* Where a library keeps the address of a function that it imports. */
typedef struct import_search {
    uintptr_t inside;
    const char* name;
    struct dl_phdr_info library;
    int is_defined_there;
    size_t count;
    void** places[PROBE_COUNT(((wrapping*)NULL)->slots)];
} import_search;

static int holds(const struct dl_phdr_info* library, uintptr_t address) {
    for (const ElfW(Phdr)* each = library->dlpi_phdr; each < library->dlpi_phdr + library->dlpi_phnum; each++) {
        if (each->p_type == PT_LOAD && address - (library->dlpi_addr + each->p_vaddr) < each->p_memsz) return 1;
    }
    return 0;
}

static int search_library(struct dl_phdr_info* library, size_t size, void* data) {
    (void)size;
    import_search* search = data;
    if (!holds(library, search->inside)) return 0;
    search->library =
        (struct dl_phdr_info){library->dlpi_addr, library->dlpi_name, library->dlpi_phdr, library->dlpi_phnum};
    uintptr_t tags[DT_NUM] = {0};
    size_t nameless = 0;
    for (const ElfW(Phdr)* each = library->dlpi_phdr; each < library->dlpi_phdr + library->dlpi_phnum; each++) {
        if (each->p_type != PT_DYNAMIC) continue;
        for (const ElfW(Dyn)* tag = (const void*)(library->dlpi_addr + each->p_vaddr); tag->d_tag != DT_NULL; tag++) {
            if (tag->d_tag > 0 && tag->d_tag < DT_NUM) tags[tag->d_tag] = tag->d_un.d_ptr;
            if (tag->d_tag == DT_RELACOUNT) nameless = tag->d_un.d_val;
        }
    }
    /* On most machines the loader has made these absolute. */
    const uintptr_t base = tags[DT_SYMTAB] < library->dlpi_addr ? library->dlpi_addr : 0;
    if (sizeof(void*) != 8 || tags[DT_SYMTAB] == 0 || tags[DT_STRTAB] == 0 || tags[DT_PLTREL] == DT_REL) return 1;
    const ElfW(Sym)* symbols = (const void*)(base + tags[DT_SYMTAB]);
    const char* names = (const char*)(base + tags[DT_STRTAB]);
    /* Code built with -fno-plt has its slots in the second table, after the many that name no symbol. */
    static const int tables[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    for (size_t table = 0; table < PROBE_COUNT(tables) && search->count == 0; table++) {
        const Elf64_Rela* entries = (const void*)(base + tags[tables[table][0]]);
        for (size_t i = table == 0 ? 0 : nameless; i < tags[tables[table][1]] / sizeof *entries; i++) {
            const ElfW(Sym)* symbol = &symbols[ELF64_R_SYM(entries[i].r_info)];
            if (entries[i].r_addend != 0 || strcmp(names + symbol->st_name, search->name) != 0) continue;
            search->is_defined_there = symbol->st_shndx != SHN_UNDEF;
            search->places[search->count++] = (void**)(library->dlpi_addr + entries[i].r_offset);
            if (search->count == PROBE_COUNT(search->places)) break;
        }
    }
    return 1;
}

/* The function to which the loader would bind the import. */
static void* look_up(const import_search* search) {
    void* function = dlsym(RTLD_DEFAULT, search->name);
    /* A program that takes a function's address exports its own stub under that name, and the stub leads to us. */
    if (!search->is_defined_there && holds(&search->library, (uintptr_t)function))
        function = dlsym(RTLD_NEXT, search->name);
    void* library = function == NULL ? dlopen(search->library.dlpi_name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (library != NULL) {
        function = dlsym(library, search->name);
        dlclose(library);
    }
    dlerror();
    return function;
}

/* The kernel sets no bit in the word, atomically, and says if it may not. */
static int is_writable(void** place) {
    int nobody_waits = 0;
    return syscall(SYS_futex, &nobody_waits, FUTEX_WAKE_OP_PRIVATE, 0, NULL, place,
                   FUTEX_OP(FUTEX_OP_OR, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
}

/* Returns whether `place` held `expected`, and now holds `value`. */
static int exchange(void** place, void* expected, void* value) {
    /* One thread must not seal a page that another is about to write. */
    static char busy;
    while (__atomic_test_and_set(&busy, __ATOMIC_ACQUIRE)) sched_yield();
    const int saved_errno = errno;
    const size_t page_size = (size_t)getpagesize();
    void* page = (void*)((uintptr_t)place & ~(page_size - 1));
    const int sealed = !is_writable(place);
    /* A sandbox that refuses the question leaves the protection unknown. */
    const int open = !sealed || (errno == EFAULT && mprotect(page, page_size, PROT_READ | PROT_WRITE) == 0);
    const int done = open && __sync_bool_compare_and_swap(place, expected, value);
    if (sealed && open) mprotect(page, page_size, PROT_READ);
    errno = saved_errno;
    __atomic_clear(&busy, __ATOMIC_RELEASE);
    return done;
}

static int is_in_place(const wrapping* state) {
    for (size_t i = 0; i < PROBE_COUNT(state->slots); i++) {
        if (state->slots[i].place != NULL) return 1;
    }
    return 0;
}

/* Wraps each of these places that holds `found`. */
static int wrap_places(wrapping* state, void** const* places, size_t count, void* found, void* next, void* wrapper) {
    /* Another tool has put our wrapper back after we had left. */
    if (next != wrapper) __atomic_store_n(&state->next, next, __ATOMIC_SEQ_CST);
    state->wrapper = wrapper;
    for (size_t i = 0; i < count; i++) {
        if (!exchange(places[i], found, wrapper)) continue;
        state->slots[i].place = places[i];
        state->slots[i].found = found != wrapper ? found : state->next;
    }
    return is_in_place(state);
}

int wrap_pointer(wrapping* state, void** place, void* wrapper) {
    void* found = __atomic_load_n(place, __ATOMIC_SEQ_CST);
    return is_in_place(state) || wrap_places(state, &place, 1, found, found, wrapper);
}

/* Until its first call, a slot leads to a stub that would bind it, and so write over a wrapper. */
static void* target_of(const import_search* search, void* found) {
    return holds(&search->library, (uintptr_t)found) ? look_up(search) : found;
}

void* imported_function(const void* inside, const char* name) {
    import_search search = {(uintptr_t)inside, name};
    dl_iterate_phdr(search_library, &search);
    return search.count > 0 ? target_of(&search, __atomic_load_n(search.places[0], __ATOMIC_SEQ_CST)) : NULL;
}

int wrap_import(wrapping* state, const void* inside, const char* name, void* wrapper) {
    if (is_in_place(state)) return 1;
    import_search search = {(uintptr_t)inside, name};
    dl_iterate_phdr(search_library, &search);
    if (search.count == 0) return 0;
    void* found = __atomic_load_n(search.places[0], __ATOMIC_SEQ_CST);
    void* next = target_of(&search, found);
    return next != NULL && wrap_places(state, search.places, search.count, found, next, wrapper);
}

void unwrap(wrapping* state) {
    for (size_t i = 0; i < PROBE_COUNT(state->slots); i++) {
        void** place = state->slots[i].place;
        if (place == NULL) continue;
        /* A tool that came before us may have put its own finding back, and so taken ours out. */
        if (exchange(place, state->wrapper, state->slots[i].found) || *place == state->slots[i].found)
            state->slots[i].place = NULL;
    }
}
