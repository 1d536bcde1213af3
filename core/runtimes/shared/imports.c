#include "runtimes/shared/probe.h"

#include <link.h>

#include "runtimes/shared/imports.h"

typedef struct redirection {
    uintptr_t inside;
    const char* name;
    void* replacement;
    int done;
} redirection;

static const ElfW(Phdr) * segment_at(const struct dl_phdr_info* library, uint32_t type, uintptr_t address) {
    for (const ElfW(Phdr)* each = library->dlpi_phdr; each < library->dlpi_phdr + library->dlpi_phnum; each++) {
        if (each->p_type == type && address - (library->dlpi_addr + each->p_vaddr) < each->p_memsz) return each;
    }
    return NULL;
}

static int write_slot(const struct dl_phdr_info* library, uintptr_t slot, void* value) {
    const ElfW(Phdr)* loaded = segment_at(library, PT_LOAD, slot);
    if (loaded == NULL || !(loaded->p_flags & PF_W)) return 0;
    const uintptr_t page_size = (uintptr_t)getpagesize();
    const uintptr_t page = slot & ~(page_size - 1);
    /* The loader seals only the pages that this segment fills to their end. */
    const int sealed = segment_at(library, PT_GNU_RELRO, page + page_size - 1) != NULL;
    if (sealed && mprotect((void*)page, page_size, PROT_READ | PROT_WRITE) != 0) return 0;
    __atomic_store_n((void**)slot, value, __ATOMIC_RELEASE);
    if (sealed) mprotect((void*)page, page_size, PROT_READ);
    return 1;
}

static int visit_library(struct dl_phdr_info* library, size_t size, void* data) {
    (void)size;
    redirection* wanted = data;
    if (segment_at(library, PT_LOAD, wanted->inside) == NULL) return 0;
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
    for (size_t table = 0; table < PROBE_COUNT(tables); table++) {
        const Elf64_Rela* entries = (const void*)(base + tags[tables[table][0]]);
        for (size_t i = table == 0 ? 0 : nameless; i < tags[tables[table][1]] / sizeof *entries; i++) {
            const ElfW(Sym)* symbol = &symbols[ELF64_R_SYM(entries[i].r_info)];
            if (entries[i].r_addend != 0 || strcmp(names + symbol->st_name, wanted->name) != 0) continue;
            wanted->done |= write_slot(library, library->dlpi_addr + entries[i].r_offset, wanted->replacement);
        }
    }
    return 1;
}

int redirect_import(const void* inside, const char* name, void* replacement) {
    redirection wanted = {(uintptr_t)inside, name, replacement, 0};
    dl_iterate_phdr(visit_library, &wanted);
    return wanted.done;
}
