/* A lasting record for each file that was asked about, at each place where it was loaded. Answers
 * are cached under it, since an address may pass to another library. Lock-free and signal-safe. */
#pragma once

#include "symbols/protocol.h"

struct cg_known_module {
    struct cg_subject subject; /* but for its address */
    const char *real_path, *shown_path;
    uintptr_t bias;
};

/* NULL outside the modules, or if memory ran out. */
const struct cg_known_module *cg_known_module(uintptr_t address);
