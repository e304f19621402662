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

struct search {
    const char *name;
    void *found;
};

/* Run as dl_iterate_phdr's callback, whose lock keeps modules from being unloaded. */
static int search_modules(struct dl_phdr_info *first, size_t size, void *argument) {
    (void)first;
    (void)size;
    struct search *search = argument;
    for (const struct link_map *module = _r_debug.r_map; module && !search->found;
         module = module->l_next)
        if (module->l_ld != _DYNAMIC)
            search->found = cg_definition_in(module, search->name);
    return 1;
}

void *cg_definition_anywhere(const char *name) {
    struct search search = {name, NULL};
    dl_iterate_phdr(search_modules, &search);
    return search.found;
}
