/* The kernel's name for a mapped file. Signal-safe, and light on the stack. */
#pragma once

#include "base/text.h"

/* Ends the path of a file that was removed or replaced after it was mapped. */
#define CG_DELETED_MARK " (deleted)"

/* Appends the absolute path, free of symbolic links, of the file mapped at the address. Unlike the
 * loader's name for it, this survives a chdir or a rename. False without /proc or such a file. */
bool cg_mapped_path(uintptr_t address, struct cg_text *path);
