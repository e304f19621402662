/* Names from the ELF symbol tables, for code without debug information. */
#pragma once

#include "cli/debuginfo/object.h"

/* The linker name of the function that holds the address, or NULL. A symbol that merely comes
 * before the address does not count: in a stripped file that would be the wrong function. */
const char *cg_symbol_at(const struct cg_object *object, uint64_t address);
