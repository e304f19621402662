#include "os/loader.h"

#include "base/text.h"
#include <dlfcn.h>
#include <link.h>

void *cg_dlsym_of_glibc(void) {
    return (void *)CG_LIBC(dlsym);
}

void *cg_real_dlsym(void *handle, const char *name) {
    __typeof__(dlsym) *look_up = cg_dlsym_of_glibc();
    void *volatile found = look_up(handle, name); /* volatile bars a tail call */
    return found;
}

static int has_prefix(struct dl_phdr_info *module, size_t size, void *prefix) {
    (void)size;
    return cg_starts_with(cg_base_name(module->dlpi_name), prefix);
}

bool cg_is_loaded(const char *name_prefix) {
    return dl_iterate_phdr(has_prefix, (void *)name_prefix);
}
