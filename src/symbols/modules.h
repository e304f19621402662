/* A lasting record for each file that was ever loaded and asked about. Answers are cached under
 * it, since an address may pass to another library. Lock-free and signal-safe. */
#pragma once

#include "base/module.h"
#include "symbols/protocol.h"

struct cg_known_module {
    struct cg_known_module *next;
    struct cg_module_identity identity; /* as the helper is told */
    const char *shown_path;
    const char *loader_path;
    unsigned generation;
};

/* NULL if memory ran out. */
const struct cg_known_module *cg_known_module(const struct cg_module *module);
