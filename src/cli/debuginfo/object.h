/* The files that describe one loaded module: its own, and a separate debug file if it has one. */
#pragma once

#include "cli/debuginfo/units.h"
#include "cli/elf_file.h"
#include "symbols/protocol.h"

struct cg_object {
    struct cg_object *next;
    uint64_t number;
    /* Any of these may be missing: a file is opened only if it matches the loaded module. */
    struct cg_elf_file file, debug_file;
    struct cg_units *units;
};

/* Opens the files at the first call for a module, and keeps them. */
const struct cg_object *cg_object_of(const struct cg_module_identity *module, int process_id);
