#include "cli/debuginfo/symbol_table.h"

#include <string.h>

static bool holds(const GElf_Sym *symbol, uint64_t address) {
    int type = GELF_ST_TYPE(symbol->st_info);
    return address >= symbol->st_value && address - symbol->st_value < symbol->st_size &&
           symbol->st_shndx != SHN_UNDEF &&
           (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE);
}

/* Of several names for one function, the program most likely used the exported, plain one. */
static size_t obscurity(const GElf_Sym *symbol, const char *name) {
    return 2 * strspn(name, "_") + (GELF_ST_BIND(symbol->st_info) == STB_LOCAL);
}

/* A pass takes milliseconds on the largest tables: less than sorting them for a few questions. */
static const char *search(Elf *elf, GElf_Word table_type, uint64_t address) {
    GElf_Shdr header;
    Elf_Data *table = elf ? cg_elf_section_of_type(elf, table_type, &header) : NULL;
    const char *best = NULL;
    size_t least_obscurity = SIZE_MAX;
    GElf_Sym symbol;
    for (int i = 0; table && gelf_getsym(table, i, &symbol); i++) {
        if (!holds(&symbol, address))
            continue;
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        if (name && *name && obscurity(&symbol, name) < least_obscurity) {
            best = name;
            least_obscurity = obscurity(&symbol, name);
        }
    }
    return best;
}

const char *cg_symbol_at(const struct cg_object *object, uint64_t address) {
    const char *name = search(object->file.elf, SHT_SYMTAB, address);
    if (!name)
        name = search(object->debug_file.elf, SHT_SYMTAB, address);
    return name ? name : search(object->file.elf, SHT_DYNSYM, address);
}
