/* Names from an ELF symbol table, for what has no debug information. */
#pragma once

#include "base/text.h"
#include <gelf.h>

struct cg_symbol_table {
    Elf *elf;
    Elf_Data *symbols; /* NULL if there is none */
    size_t names;      /* a section's index */
};

/* The fullest of a module's tables. Either file may be NULL. */
struct cg_symbol_table cg_symbol_table_of(Elf *own, Elf *debug_file);
/* Never NULL. */
const char *cg_symbol_name(const struct cg_symbol_table *table, const GElf_Sym *symbol);

/* Appends the name of the function that holds the address, if any. A symbol that merely comes
 * before the address does not count: in a stripped file that would be the wrong function. */
void cg_name_of_code(struct cg_text *name, const struct cg_symbol_table *table, uint64_t address);
