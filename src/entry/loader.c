/* dlsym and dlclose, as the program calls them. */
#include "base/loader.h"
#include "base/arch.h"
#include "base/module.h"
#include "driver/lookup.h"
#include <dlfcn.h>

static void *look_up_in_handle(void *handle, const char *name) {
    void *found = cg_real_dlsym(handle, name);
    return found ? cg_lookup_substitute(name, found) : NULL;
}

static void *look_up_past_cuguard(void *handle, const char *name) {
    (void)handle;
    return cg_real_dlsym(RTLD_NEXT, name);
}

/* Chooses where dlsym jumps. glibc reads its return address to resolve RTLD_NEXT and RTLD_DEFAULT,
 * so all that is not ours must reach it by a jump, not a call. */
CG_HIDDEN void *cg_route_dlsym(void *handle, const void *name);
void *cg_route_dlsym(void *handle, const void *name) {
    if (handle != RTLD_NEXT && cg_lookup_is_hooked(name)) {
        if (handle != RTLD_DEFAULT)
            return (void *)look_up_in_handle;
        /* Our exports must not make a program believe that it has a driver. */
        if (!cg_lookup_driver_is_loaded())
            return (void *)look_up_past_cuguard;
    }
    return (void *)cg_real_dlsym_address();
}

CG_DEFINE_ROUTED_JUMP(dlsym, cg_route_dlsym);
CG_DEFINE_ROUTED_JUMP(cuguard_dlsym, cg_route_dlsym);

CG_EXPORT int dlclose(void *handle) {
    static void *_Atomic next;
    int result = ((int (*)(void *))cg_next_definition(&next, "dlclose"))(handle);
    cg_modules_changed();
    return result;
}
