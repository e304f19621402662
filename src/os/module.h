/* The executable and shared libraries of this process. Lock-free, malloc-free and signal-safe. */
#pragma once

#include "base/compiler.h"

struct cg_module {
    const char *path;     /* the executable's too; valid while the module is loaded */
    uintptr_t bias;       /* run-time address minus address in the file */
    uintptr_t start, end; /* of all its segments */
    bool is_executable;
};

bool cg_module_of(uintptr_t address, struct cg_module *module);

static inline bool cg_is_in_module_of(const void *member, uintptr_t address) {
    struct cg_module module;
    return cg_module_of((uintptr_t)member, &module) && address >= module.start &&
           address < module.end;
}

const char *cg_executable_path(void);

/* The file's GNU build id as loaded; returns its length, or 0 if it has none. */
size_t cg_module_build_id(const struct cg_module *module, const uint8_t **id);

extern CG_HIDDEN _Atomic unsigned cg_module_changes;

/* What is cached by address is stale once this number changes. */
static inline unsigned cg_modules_generation(void) {
    return atomic_load_explicit(&cg_module_changes, memory_order_acquire);
}

/* Call it after a library was unloaded. */
void cg_modules_changed(void);
