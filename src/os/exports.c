#include "os/exports.h"

#include "os/os.h"
#include <gnu/lib-names.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

enum {
    HIDDEN_VERSION = 0x8000
};

static const Elf64_Dyn *entry_of(const struct link_map *module, Elf64_Sxword tag) {
    for (const Elf64_Dyn *entry = module->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry;
    return NULL;
}

/* The loader relocates these addresses only where the dynamic section is writable. */
static const void *table_of(const struct link_map *module, Elf64_Sxword tag) {
    const Elf64_Dyn *entry = entry_of(module, tag);
    if (!entry)
        return NULL;
    return (const char *)entry->d_un.d_ptr +
           (entry->d_un.d_ptr < module->l_addr ? module->l_addr : 0);
}

/* Returns the end of the run of symbols that may have the name. */
static size_t candidates(const struct link_map *module, const char *name, size_t *first) {
    const struct {
        uint32_t bucket_count, first_hashed, filter_words, filter_shift;
        uint64_t filter[];
    } *gnu = table_of(module, DT_GNU_HASH);
    if (!gnu) {
        const uint32_t *counts = table_of(module, DT_HASH);
        return counts ? counts[1] : 0;
    }
    uint32_t hash = 5381;
    for (; *name; name++)
        hash = hash * 33 + (unsigned char)*name;
    const uint32_t *buckets = (const uint32_t *)(gnu->filter + gnu->filter_words);
    size_t last = *first = gnu->bucket_count ? buckets[hash % gnu->bucket_count] : 0;
    while (last && !(buckets[gnu->bucket_count + last - gnu->first_hashed] & 1))
        last++;
    return last + 1;
}

static bool is_same(const char *a, const char *b) {
    for (; *a == *b; a++, b++)
        if (!*a)
            return true;
    return false;
}

static const Elf64_Sym *symbol_in(const struct link_map *module, const char *name) {
    const Elf64_Sym *symbols = table_of(module, DT_SYMTAB);
    const Elf64_Versym *versions = table_of(module, DT_VERSYM);
    const char *names = table_of(module, DT_STRTAB);
    size_t i = 0;
    for (size_t end = symbols && names ? candidates(module, name, &i) : 0; i < end; i++)
        if (symbols[i].st_shndx != SHN_UNDEF && !(versions && versions[i] & HIDDEN_VERSION) &&
            is_same(names + symbols[i].st_name, name))
            return &symbols[i];
    return NULL;
}

void *cg_definition_in(const struct link_map *module, const char *name) {
    const Elf64_Sym *symbol = module ? symbol_in(module, name) : NULL;
    if (!symbol)
        return NULL;
    void *address = (void *)(module->l_addr + symbol->st_value);
    if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
        return ((void *(*)(unsigned long))address)(getauxval(AT_HWCAP));
    return address;
}

void *cg_variable_of(const struct link_map *module, const char *name) {
    void *moved = cg_definition_in(_r_debug.r_map, name);
    return moved ? moved : cg_definition_in(module, name);
}

/* patchelf moves the symbols out of the first segment. */
static bool is_executable(const struct link_map *module, uintptr_t address) {
    const Elf64_Ehdr *file = (const Elf64_Ehdr *)module->l_addr;
    const Elf64_Phdr *segments = (const Elf64_Phdr *)(module->l_addr + file->e_phoff);
    for (const Elf64_Phdr *each = segments; each < segments + file->e_phnum; each++)
        if (each->p_type == PT_LOAD && address - module->l_addr - each->p_vaddr < each->p_memsz)
            return each->p_flags & PF_X;
    return false;
}

static void store_word(uintptr_t *slot, uintptr_t value, int protection) {
    void *page = (void *)cg_align_down((uintptr_t)slot, cg_page_size());
    bool was_writable = cg_is_writable((uintptr_t)slot);
    if (!was_writable && !cg_pages_protect(page, 1, protection | PROT_WRITE))
        return;
    __atomic_store_n(slot, value, __ATOMIC_RELEASE);
    if (!was_writable)
        cg_pages_protect(page, 1, protection);
}

void cg_redirect_definition(const struct link_map *module, const char *name, void *replacement) {
    Elf64_Sym *symbols = (Elf64_Sym *)table_of(module, DT_SYMTAB);
    const char *names = table_of(module, DT_STRTAB);
    int protection = PROT_READ | (is_executable(module, (uintptr_t)symbols) ? PROT_EXEC : 0);
    size_t i = 0;
    for (size_t end = candidates(module, name, &i); i < end; i++)
        if (is_same(names + symbols[i].st_name, name))
            store_word(&symbols[i].st_value, (uintptr_t)replacement - module->l_addr, protection);
}

void cg_replace_pointer(void **slot, void *replacement) {
    store_word((uintptr_t *)slot, (uintptr_t)replacement, PROT_READ);
}

enum {
    RELOCATION_TABLES = 2
};

static size_t relocations(const struct link_map *module, size_t table, const Elf64_Rela **rows) {
    static const Elf64_Sxword tags[RELOCATION_TABLES][2] = {{DT_JMPREL, DT_PLTRELSZ},
                                                            {DT_RELA, DT_RELASZ}};
    const Elf64_Dyn *bytes = entry_of(module, tags[table][1]);
    *rows = table_of(module, tags[table][0]);
    return *rows && bytes ? bytes->d_un.d_val / sizeof **rows : 0;
}

void cg_redirect_import(const struct link_map *module, const char *name, void *replacement) {
    const Elf64_Sym *symbols = table_of(module, DT_SYMTAB);
    const char *names = table_of(module, DT_STRTAB);
    const Elf64_Rela *rows = NULL;
    for (size_t table = 0; symbols && names && table < RELOCATION_TABLES; table++)
        for (size_t i = 0, count = relocations(module, table, &rows); i < count; i++)
            if (is_same(names + symbols[ELF64_R_SYM(rows[i].r_info)].st_name, name))
                cg_replace_pointer((void **)(module->l_addr + rows[i].r_offset), replacement);
}

void cg_rebind_imports(const struct link_map *module, uintptr_t start, uintptr_t end,
                       void *(*replacement_for)(void *function)) {
    const Elf64_Rela *rows = NULL;
    for (size_t table = 0; table < RELOCATION_TABLES; table++) {
        for (size_t i = 0, count = relocations(module, table, &rows); i < count; i++) {
            void **slot = (void **)(module->l_addr + rows[i].r_offset);
            if (!ELF64_R_SYM(rows[i].r_info) || (uintptr_t)slot % sizeof *slot ||
                (uintptr_t)*slot - start >= end - start)
                continue;
            void *replacement = replacement_for(*slot);
            if (replacement)
                cg_replace_pointer(slot, replacement);
        }
    }
}

/* Before 2.34, the functions of threads and of the loader lie in libraries of their own. */
static bool is_part_of_glibc(const struct link_map *module) {
    const Elf64_Dyn *entry = entry_of(module, DT_SONAME);
    if (!entry)
        return false;
    const char *name = (const char *)table_of(module, DT_STRTAB) + entry->d_un.d_val;
    return is_same(name, LIBC_SO) || is_same(name, LIBDL_SO) || is_same(name, LIBPTHREAD_SO);
}

const struct link_map *cg_glibc_part_with(const char *name) {
    for (const struct link_map *module = _r_debug.r_map; module; module = module->l_next)
        if (symbol_in(module, name) && is_part_of_glibc(module))
            return module;
    return NULL;
}

/* The modules up to libc are in search order and are never unloaded, so this needs no lock. */
const struct link_map *cg_next_module_with(const char *name) {
    bool is_behind = false;
    for (const struct link_map *module = _r_debug.r_map; module; module = module->l_next) {
        bool is_own = module->l_ld == _DYNAMIC;
        is_behind = is_behind || is_own || symbol_in(module, "gnu_get_libc_version");
        if (!is_own && symbol_in(module, name) && (is_behind || is_part_of_glibc(module)))
            return module;
    }
    return NULL;
}

const struct link_map *cg_earlier_module_with(const char *name) {
    for (const struct link_map *module = _r_debug.r_map; module && module->l_ld != _DYNAMIC;
         module = module->l_next)
        if (symbol_in(module, name))
            return module;
    return NULL;
}

const struct link_map *cg_libc(void) {
    return cg_next_module_with("gnu_get_libc_version");
}
