/* Source files and lines. */
#pragma once

#include "base/text.h"
#include <elfutils/libdw.h>

struct cg_place {
    const char *file; /* as the line table has it, or NULL */
    Dwarf_Word line;
};

struct cg_place cg_place_of_address(Dwarf_Die *unit, Dwarf_Addr address);
/* Of an inlined call. */
struct cg_place cg_place_of_call(Dwarf_Die *unit, Dwarf_Die *call);
/* Appends a place's file, absolute where the unit allows. */
void cg_place_path(struct cg_text *path, Dwarf_Die *unit, const char *file);
