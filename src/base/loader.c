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

static int has_prefix(struct dl_phdr_info *module, size_t size, void *prefix) {
    (void)size;
    return cg_starts_with(cg_base_name(module->dlpi_name), prefix);
}

bool cg_is_loaded(const char *name_prefix) {
    return dl_iterate_phdr(has_prefix, (void *)name_prefix);
}
