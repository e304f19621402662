/* What the compiler of a function may have done to its frame. */
#pragma once

#include "base/compiler.h"
#include <elfutils/libdw.h>

struct cg_compiler {
    bool is_gcc, is_optimised;
    /* It never presents a call that serves several scopes as belonging to one of them. */
    bool has_exact_scopes;
    /* A variable of the function's outermost scope has its slot to itself, as has a smaller one. */
    bool shares_no_outer_slot;
    uint64_t least_shared_bytes;
};

struct cg_compiler cg_compiler_of(Dwarf_Die *function);
