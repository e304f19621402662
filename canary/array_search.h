/* Finds the Fortran array that a finding's buffer is. */
#pragma once

#include "memory/array.h"
#include "memory/block.h"

/* Searches the calling thread's frames, then the arrays that need none. The array is the whole
 * buffer; or, in a COMMON block or a structure, the part that holds the address. Slow, and asks the
 * debug-information helper, but signal-safe. */
bool cg_array_find(const struct cg_block *buffer, uintptr_t address, struct cg_array *array);
