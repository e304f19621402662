/* The formulas for a Fortran array's data and bounds, in the form that symbols/arrays.h gives. */
#pragma once

#include "cli/debuginfo/formula.h"
#include "symbols/protocol.h"

/* Has no terms if the type states too little, like a(*) or a(..). `view` may be NULL. */
struct cg_formula cg_add_shape(struct cg_reply *reply, struct cg_viewpoint *view, Dwarf_Die *array);
