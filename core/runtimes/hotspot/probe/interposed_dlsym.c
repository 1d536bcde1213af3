/* This code runs in every program, and can run before any constructor and inside a malloc that is starting up. */
#define _GNU_SOURCE
#include "interposed_dlsym.h"

#include <dlfcn.h>
#include <link.h>
#include <stddef.h>
#include <stdint.h>

/* Without a version, for the reason that any_libc.h gives. */
#pragma weak dlvsym
__asm__(".symver dlvsym,dlvsym@");

/* The loader works out RTLD_NEXT and the scope of RTLD_DEFAULT from the return address. Only a jump keeps that
 * address, and C cannot promise one. */
#if defined(__x86_64__)
#define FIRST_GLIBC "GLIBC_2.2.5"
#define JUMP_TO_CHOSEN                                                                              \
    "endbr64; push %rdi; .cfi_adjust_cfa_offset 8; push %rsi; .cfi_adjust_cfa_offset 8; push %rsi;" \
    ".cfi_adjust_cfa_offset 8; call choose_dlsym; pop %rsi; .cfi_adjust_cfa_offset -8; pop %rsi;"   \
    ".cfi_adjust_cfa_offset -8; pop %rdi; .cfi_adjust_cfa_offset -8; jmp *%rax;"
#elif defined(__aarch64__)
#define FIRST_GLIBC "GLIBC_2.17"
#define JUMP_TO_CHOSEN                                                                                            \
    "hint 34; stp x29, x30, [sp, -32]!; .cfi_adjust_cfa_offset 32; .cfi_rel_offset x30, 8; stp x0, x1, [sp, 16];" \
    "bl choose_dlsym; mov x16, x0; ldp x0, x1, [sp, 16]; ldp x29, x30, [sp], 32; .cfi_adjust_cfa_offset -32;"     \
    ".cfi_restore x30; br x16;"
#endif

#ifdef JUMP_TO_CHOSEN
__asm__(".pushsection .text; .balign 16; .globl dlsym; .type dlsym, %function; dlsym: .cfi_startproc;" JUMP_TO_CHOSEN
        ".cfi_endproc; .size dlsym, . - dlsym; .popsection");
#else
#define FIRST_GLIBC ""
#endif

static void* find_nothing(void* library, const char* name) {
    (void)library;
    (void)name;
    return NULL;
}

/* Looks in one library's GNU hash table. */
static int find_in_library(struct dl_phdr_info* library, size_t size, void* found) {
    (void)size;
    const ElfW(Sym)* symbols = NULL;
    const char* names = NULL;
    const uint32_t* table = NULL;
    for (const ElfW(Phdr)* each = library->dlpi_phdr; each < library->dlpi_phdr + library->dlpi_phnum; each++) {
        const uintptr_t start = library->dlpi_addr + each->p_vaddr;
        if (each->p_type == PT_LOAD && (uintptr_t)find_nothing - start < each->p_memsz) {
            /* A definition in a library ahead of ours may be what called ours. */
            *(dlsym_function**)found = find_nothing;
            return 0;
        }
        if (each->p_type != PT_DYNAMIC) continue;
        for (const ElfW(Dyn)* tag = (const void*)start; tag->d_tag != DT_NULL; tag++) {
            /* glibc makes these absolute, and musl does not. */
            const void* at = (void*)(tag->d_un.d_ptr + (tag->d_un.d_ptr < library->dlpi_addr ? library->dlpi_addr : 0));
            if (tag->d_tag == DT_SYMTAB) symbols = at;
            if (tag->d_tag == DT_STRTAB) names = at;
            if (tag->d_tag == DT_GNU_HASH) table = at;
        }
    }
    if (*(dlsym_function**)found == NULL || symbols == NULL || names == NULL || table == NULL || table[0] == 0)
        return 0;
    uint32_t hash = 5381;
    for (const char* letter = "dlsym"; *letter != '\0'; letter++) hash = hash * 33 + (uint32_t)*letter;
    const uint32_t* buckets = table + 4 + table[2] * (sizeof(ElfW(Addr)) / sizeof *table);
    const uint32_t* chains = buckets + table[0];
    for (uint32_t index = buckets[hash % table[0]]; index != 0; index++) {
        if (symbols[index].st_shndx != SHN_UNDEF && same_name(names + symbols[index].st_name, "dlsym")) {
            *(dlsym_function**)found = (dlsym_function*)(library->dlpi_addr + symbols[index].st_value);
            return 1;
        }
        if (chains[index - table[1]] & 1) break;
    }
    return 0;
}

dlsym_function* next_dlsym(void) {
    static dlsym_function* known;
    dlsym_function* next = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (next != NULL) return next;
    /* dlvsym comes first because sanitizers replace dl_iterate_phdr. musl lacks it, as does an old glibc in a program
     * that loads libdl late. */
    if (dlvsym != NULL) next = (dlsym_function*)dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC);
    /* That passes over a later library's own dlsym, which has no version. */
    if (next != NULL) next = (dlsym_function*)next(RTLD_NEXT, "dlsym");
    if (next == NULL && dl_iterate_phdr(find_in_library, &next) == 0) return find_nothing;
    __atomic_store_n(&known, next, __ATOMIC_RELAXED);
    return next;
}
