/* What optimised code records about its calls. */
#pragma once

#include "base/compiler.h"
#include <elfutils/libdw.h>

/* Of the call in `function` that returns there; 0 if it has none, or is not described. */
uint64_t cg_largest_constant_argument(Dwarf_Die *function, Dwarf_Addr return_address);
