/* Finds the compilation unit that holds an address. The units' own ranges are used, because clang
 * writes no .debug_aranges, and libdw's look-up knows nothing else. */
#pragma once

#include "base/compiler.h"
#include <elfutils/libdw.h>

struct cg_units;

/* NULL if `elf` is NULL, or describes no code. */
struct cg_units *cg_units_read(Elf *elf);

Dwarf *cg_units_dwarf(const struct cg_units *units);

bool cg_unit_at(const struct cg_units *units, Dwarf_Addr address, Dwarf_Die *unit);

/* Whether a unit's, function's or block's code holds the address. */
bool cg_units_entry_covers(const struct cg_units *units, Dwarf_Die *entry, Dwarf_Addr address);
