/* The variables with a fixed address in a module's debug information. */
#pragma once

#include "cli/debuginfo/units.h"

struct cg_static {
    uint64_t start, size;
    Dwarf_Die variable;
    Dwarf_Die function; /* that declares it, if has_function */
    bool has_function;
};

struct cg_statics {
    struct cg_static *all;
    size_t count;
    bool is_filled, is_cut_short;
};

/* Does nothing the second time. Of a huge module, it lists only what can be read in time. */
void cg_statics_fill(struct cg_statics *statics, const struct cg_units *units);
