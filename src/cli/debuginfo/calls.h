/* What optimised code records about its calls. */
#pragma once

#include "cli/debuginfo/object.h"

/* Of the call in `function` that returns there; 0 if it has none, or is not described. */
uint64_t cg_largest_constant_argument(Dwarf_Die *function, Dwarf_Addr return_address);

/* The size, if that call is a plain cudaMemcpy of a constant size above 4 bytes; else 0. */
uint64_t cg_constant_copy_bytes(Dwarf_Die *function, Dwarf_Addr return_address);

struct cg_tail_call {
    Dwarf_Die target;
    Dwarf_Addr end; /* just past a byte of the jump, like a return address */
};

/* The tail call of the function that this call calls, if it has exactly one. */
bool cg_sole_tail_call_below(const struct cg_object *object, Dwarf_Die *function,
                             Dwarf_Addr return_address, struct cg_tail_call *tail);
