/* The kernel's own account of this process's address space. Slow, and signal-safe. */
#pragma once

#include "base/compiler.h"

struct cg_mapping {
    uintptr_t start, end;
    bool is_readable, is_writable;
};

/* Visits the mappings in rising order until the visitor returns false. False without /proc. */
bool cg_mappings_each(bool (*visit)(const struct cg_mapping *mapping, void *argument),
                      void *argument);

/* The unbroken run of readable (or writable) pages round the address; empty if its own is not. */
bool cg_mapping_run(uintptr_t address, bool must_be_writable, struct cg_mapping *run);
