/* Reads a Fortran array's present bounds. Cannot fault. */
#pragma once

#include "memory/array.h"
#include "memory/block.h"
#include "symbols/arrays.h"
#include "unwind/unwind.h"

/* False unless the array lies wholly within the buffer, with no gaps, and all its bounds are sure.
 * `bias` is that of the module which describes it. */
bool cg_array_read(const struct cg_array_layout *layout, const struct cg_cursor *frame,
                   uintptr_t bias, const struct cg_block *buffer, struct cg_array *array);
