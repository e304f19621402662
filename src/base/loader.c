#include "base/loader.h"

#include "base/text.h"
#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>

cg_dlsym_function *cg_real_dlsym_address(void) {
    static cg_dlsym_function *_Atomic real;
    cg_dlsym_function *found = atomic_load_explicit(&real, memory_order_relaxed);
    if (!found) {
        found = (cg_dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
        atomic_store_explicit(&real, found, memory_order_relaxed);
    }
    return found;
}

void *cg_real_dlsym(void *handle, const char *name) {
    void *volatile found = cg_real_dlsym_address()(handle, name); /* volatile bars a tail call */
    return found;
}

void *cg_next_definition(void *_Atomic *cache, const char *name) {
    void *found = atomic_load_explicit(cache, memory_order_relaxed);
    if (!found) {
        found = cg_real_dlsym(RTLD_NEXT, name);
        /* libc comes first in the search order if only a library of the program needs cuguard. */
        if (!found)
            found = cg_real_dlsym(RTLD_DEFAULT, name);
        atomic_store_explicit(cache, found, memory_order_relaxed);
    }
    return found;
}

static int has_prefix(struct dl_phdr_info *module, size_t size, void *prefix) {
    (void)size;
    return cg_starts_with(cg_base_name(module->dlpi_name), prefix);
}

bool cg_is_loaded(const char *name_prefix) {
    return dl_iterate_phdr(has_prefix, (void *)name_prefix);
}
