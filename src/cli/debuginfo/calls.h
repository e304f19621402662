/* What optimised code records about its calls. */
#pragma once

#include "cli/debuginfo/object.h"

/* The target of the call in `function` that returns there; false if it is not described. */
bool cg_function_called(Dwarf_Die *function, Dwarf_Addr return_address, Dwarf_Die *callee);

struct cg_tail_call {
    Dwarf_Die target;
    Dwarf_Addr end; /* just past a byte of the jump, like a return address */
};

/* The tail call of the function that this call calls, if it has exactly one. */
bool cg_sole_tail_call_below(const struct cg_object *object, Dwarf_Die *function,
                             Dwarf_Addr return_address, struct cg_tail_call *tail);
