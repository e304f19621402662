/* Finds the compilation unit that holds an address. The units' own ranges are used, because clang
 * writes no .debug_aranges, and libdw's look-up knows nothing else. */
#pragma once

#include "base/compiler.h"
#include <elfutils/libdw.h>

/* Entries by the addresses of their code. Add them all and sort, before finding any. */
struct cg_ranges {
    struct cg_range *all;
    size_t count;
};

/* Zeroed, it describes nothing. */
struct cg_units {
    Dwarf *dwarf;
    /* Code that the linker dropped keeps its description, moved to address 0 or thereabouts. */
    Dwarf_Addr code_start;
    struct cg_ranges ranges;
};

void cg_ranges_add(struct cg_ranges *ranges, const struct cg_units *units, Dwarf_Die *entry);
void cg_ranges_sort(struct cg_ranges *ranges);
bool cg_ranges_find(const struct cg_ranges *ranges, Dwarf_Addr address, Dwarf_Die *entry);

/* `dwarf` may be NULL. */
void cg_units_read(struct cg_units *units, Dwarf *dwarf);
