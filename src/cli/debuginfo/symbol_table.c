#include "cli/debuginfo/symbol_table.h"

#include "cli/debuginfo/names.h"
#include "cli/elf_file.h"
#include <string.h>

static bool find_table(struct cg_symbol_table *table, Elf *elf, GElf_Word type) {
    GElf_Shdr header;
    Elf_Data *symbols = cg_elf_section_of_type(elf, type, &header);
    if (symbols)
        *table = (struct cg_symbol_table){elf, symbols, header.sh_link};
    return symbols;
}

struct cg_symbol_table cg_symbol_table_of(Elf *own, Elf *debug_file) {
    struct cg_symbol_table table = {0};
    if (!find_table(&table, debug_file, SHT_SYMTAB) && !find_table(&table, own, SHT_SYMTAB))
        find_table(&table, own, SHT_DYNSYM);
    return table;
}

const char *cg_symbol_name(const struct cg_symbol_table *table, const GElf_Sym *symbol) {
    const char *name = elf_strptr(table->elf, table->names, symbol->st_name);
    return name ? name : "";
}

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
void cg_name_of_code(struct cg_text *name, const struct cg_symbol_table *table, uint64_t address) {
    const char *best = "";
    size_t least_obscurity = SIZE_MAX;
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(table->symbols, i, &symbol); i++) {
        const char *candidate = holds(&symbol, address) ? cg_symbol_name(table, &symbol) : "";
        if (*candidate && obscurity(&symbol, candidate) < least_obscurity) {
            best = candidate;
            least_obscurity = obscurity(&symbol, candidate);
        }
    }
    cg_name_of_symbol(name, best);
}
