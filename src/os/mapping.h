/* The kernel's own account of this process's address space. Slow, and signal-safe. */
#pragma once

#include "base/text.h"

struct cg_mapping {
    uintptr_t start, end;
    bool is_readable, is_writable;
};

/* Visits the mappings in rising order until the visitor returns false. False without /proc. */
bool cg_mappings_each(bool (*visit)(const struct cg_mapping *mapping, void *argument),
                      void *argument);

/* The unbroken run of readable (or writable) pages round the address; empty if its own is not. */
bool cg_mapping_run(uintptr_t address, bool must_be_writable, struct cg_mapping *run);

/* Ends the path of a file that was removed or replaced after it was mapped. */
#define CG_DELETED_MARK " (deleted)"

/* Appends the absolute path, free of symbolic links, of the file mapped at the address. Unlike the
 * loader's name for it, this survives a chdir or a rename. False without /proc or such a file. */
bool cg_mapped_path(uintptr_t address, struct cg_text *path);
