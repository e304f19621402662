/* dlsym and dlclose, as the program calls them. */
#include "os/loader.h"
#include "base/text.h"
#include "hooks/cuda/lookup.h"
#include "hooks/libc/allocator.h"
#include "hooks/messages/attach.h"
#include "hooks/python/python.h"
#include "model/owner.h"
#include "os/arch.h"
#include "os/module.h"
#include <dlfcn.h>

/* cuguard's exports must not make a program believe in a driver, or an entry, that it lacks. */
static void *look_up_entry(void *handle, const char *name) {
    void *found = cg_real_dlsym(handle, name);
    void *answer = found ? cg_lookup_substitute(name, found) : NULL;
    return found && !answer ? cg_real_dlsym(RTLD_NEXT, name) : answer;
}

static bool changes_mappings(const char *name) {
    static const char *const names[] = {"mmap", "munmap", "mremap", "madvise"};
    for (size_t i = 0; name && i < CG_COUNT(names); i++)
        if (cg_starts_with(name, names[i]) && cg_starts_with(names[i], name))
            return true;
    return false;
}

/* Who would overwrite cuguard's function gets libc's, which cuguard's then calls. */
static void *look_up_mapping_call(void *handle, const char *name) {
    return cg_code_watches_mappings((uintptr_t)__builtin_return_address(0))
               ? cg_definition_in(cg_libc(), name)
               : cg_real_dlsym(handle, name);
}

/* Chooses where dlsym jumps. glibc reads its return address to resolve RTLD_NEXT and RTLD_DEFAULT,
 * so all that is not ours must reach it by a jump, not a call. */
CG_HIDDEN void *cg_route_dlsym(void *handle, const void *name);
void *cg_route_dlsym(void *handle, const void *name) {
    if (cg_malloc_mode == CG_MALLOC_UNDECIDED)
        cg_malloc_redirect_glibc(); /* a constructor may ask for free before any malloc */
    cg_python_note_lookup(handle, name);
    cg_messages_note_lookup(handle, name);
    if (handle == RTLD_DEFAULT && changes_mappings(name))
        return (void *)look_up_mapping_call;
    return handle != RTLD_NEXT && cg_lookup_is_hooked(name) ? (void *)look_up_entry
                                                            : cg_dlsym_of_glibc();
}

CG_DEFINE_ROUTED_JUMP(dlsym, cg_route_dlsym);
CG_DEFINE_ROUTED_JUMP(cuguard_dlsym, cg_route_dlsym);
__typeof__(dlsym) cuguard_dlsym;

/* Before glibc 2.34, `-ldl -lcuguard` puts glibc's dlsym ahead of ours, and a shared CUDA runtime
 * would find the driver unseen. It binds lazily, so there is time to turn it round. */
__attribute__((constructor)) static void overtake_libdl(void) {
    const struct link_map *first = cg_earlier_module_with("dlsym");
    if (first == cg_glibc_part_with("dlsym") && first != cg_libc() && cg_dlsym_of_glibc())
        cg_redirect_definition(first, "dlsym", (void *)cuguard_dlsym);
}

CG_EXPORT int dlclose(void *handle) {
    int result = CG_NEXT(dlclose)(handle);
    cg_modules_changed();
    return result;
}
