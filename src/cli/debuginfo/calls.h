/* What optimised code records about its calls. */
#pragma once

#include "cli/debuginfo/object.h"

struct cg_call_constants {
    uint64_t largest;    /* of its constant arguments, or 0 */
    uint64_t copy_bytes; /* if it is a plain cudaMemcpy of a constant size above 4 bytes; else 0 */
};

/* Of the call in `function` that returns there; zeros if it is not described. */
struct cg_call_constants cg_constants_of_call(Dwarf_Die *function, Dwarf_Addr return_address);

struct cg_tail_call {
    Dwarf_Die target;
    Dwarf_Addr end; /* just past a byte of the jump, like a return address */
};

/* The tail call of the function that this call calls, if it has exactly one. */
bool cg_sole_tail_call_below(const struct cg_object *object, Dwarf_Die *function,
                             Dwarf_Addr return_address, struct cg_tail_call *tail);
