#include "model/owner.h"

#include "asan/asan.h"
#include "base/text.h"
#include "os/module.h"
#include "report/stack.h"
#include <string.h>

static const char *const drivers[] = {"libcuda.", "libcudart.", "libnvidia-", NULL};
static const char *const loaders[] = {"ld-linux", NULL};
/* Calls from a script pass through these. */
static const char *const bridges[] = {"libffi", NULL};
/* These allocate on behalf of their caller. */
static const char *const go_betweens[] = {"libc.so", "libstdc++",   "libc++",      "libgfortran",
                                          "libasan", "libclang_rt", "libcuguard.", NULL};

static bool is_in(uintptr_t address, const char *const *names) {
    struct cg_module module;
    if (!cg_module_of(address, &module) || module.is_executable)
        return false;
    for (; *names; names++)
        if (cg_starts_with(cg_base_name(module.path), *names))
            return true;
    return false;
}

bool cg_code_is_drivers(uintptr_t address) {
    return is_in(address, drivers);
}

_Atomic uintptr_t cg_system_code_pages[];

static bool is_system(const struct cg_module *module) {
    const char *path = module->path;
    bool is_installed = cg_starts_with(path, "/lib") || cg_starts_with(path, "/usr/lib") ||
                        strstr(path, "-packages/") || strstr(path, "/lib-dynload/");
    return (is_installed && !module->is_executable) ||
           cg_frame_is_system(&(struct cg_frame){.module = path});
}

bool cg_code_is_system(uintptr_t address) {
    static _Atomic uintptr_t verdicts[1 << 10]; /* a module's start, plus one for yes */
    struct cg_module module;
    if (cg_code_is_known_as_system(address))
        return true;
    if (cg_module_of(address, &module)) {
        _Atomic uintptr_t *verdict = &verdicts[cg_hash_bits(module.start, 10)];
        uintptr_t known = *verdict;
        if (known / 2 != module.start / 2)
            CG_STORE(*verdict, known = module.start / 2 * 2 + is_system(&module));
        if (known % 2 == 0)
            return false;
    }
    uintptr_t page = address >> CG_CODE_PAGE_BITS;
    CG_STORE(cg_system_code_pages[page % CG_COUNT(cg_system_code_pages)], page);
    return true;
}

enum cg_site_owner cg_owner_of(cg_site site) {
    const uintptr_t *frames = NULL;
    size_t count = cg_site_frames(site, &frames);
    enum cg_site_owner owner = CG_OWNER_LIBC;
    for (size_t i = 0; i < count; i++) {
        if (is_in(frames[i] - 1, drivers))
            return CG_OWNER_DRIVER;
        if (is_in(frames[i] - 1, loaders))
            return CG_OWNER_LIBC;
        if (is_in(frames[i] - 1, go_betweens))
            continue;
        owner = CG_OWNER_PROGRAM;
        if (!cg_asan_is_present()) /* whose own frames may lie in the executable */
            break;
    }
    return owner;
}

bool cg_caller_is_driver(const struct cg_caller *caller) {
    return cg_asan_is_present() ? cg_owner_of(cg_site_of(caller, 4)) == CG_OWNER_DRIVER
                                : cg_code_is_drivers(caller->pc - 1);
}

const char *cg_library_of(cg_site site) {
    const uintptr_t *frames = NULL;
    size_t count = cg_site_frames(site, &frames);
    for (size_t i = 0; i < count; i++) {
        struct cg_module module;
        if (is_in(frames[i] - 1, bridges))
            return NULL;
        if (!is_in(frames[i] - 1, drivers) && !is_in(frames[i] - 1, go_betweens))
            return cg_module_of(frames[i] - 1, &module) && !module.is_executable
                       ? cg_base_name(module.path)
                       : NULL;
    }
    return NULL;
}
