/* What is known of one loaded module, from its own file and its separate debug file. */
#pragma once

#include "cli/debuginfo/statics.h"
#include "cli/debuginfo/symbol_table.h"
#include "symbols/protocol.h"

struct cg_object {
    struct cg_object *next;
    uint64_t number;
    /* Any of these may be missing: a file is read only if it matches the loaded module. */
    Elf *elf;
    struct cg_symbol_table symbols;
    struct cg_units units;
    struct cg_statics statics;
};

/* Maps the files at the first call for a module, and keeps them. It needs none of the descriptors
 * that it leaves open. */
struct cg_object *cg_object_of(const struct cg_module_identity *module, int process_id);
size_t cg_object_count(void);
