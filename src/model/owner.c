#include "model/owner.h"

#include "asan/asan.h"
#include "base/options.h"
#include "base/text.h"
#include "os/module.h"
#include "report/stack.h"
#include <string.h>

static const char *const drivers[] = {"libcuda.", "libcudart.", "libnvidia-", NULL};
static const char *const frameworks[] = {"python3",   "libpython",   "libtorch", "libc10",
                                         "libcublas", "libcudnn",    "libnccl",  "libmpi.",
                                         "libmpich.", "libopen-pal", NULL};
static const char *const transports[] = {
    "libmpi.", "libmpich.", "libmpi_",   "libopen-pal", "mca_",   "libucp",  "libuct",
    "libucs",  "libucc",    "libfabric", "libhcoll",    "libpsm", "libpami", NULL};
static const char *const loaders[] = {"ld-linux", NULL};
/* Calls from a script pass through these. */
static const char *const bridges[] = {"libffi", NULL};
/* These allocate on behalf of their caller. */
static const char *const go_betweens[] = {"libc.so",     "libstdc++", "libc++",
                                          "libgfortran", "libasan",   "libclang_rt",
                                          "libcuguard.", "libucm",    NULL};

static bool is_named(const struct cg_module *module, const char *const *names) {
    for (; *names; names++)
        if (cg_starts_with(cg_base_name(module->path), *names))
            return true;
    return false;
}

static bool is_in(uintptr_t address, const char *const *names) {
    struct cg_module module;
    return cg_module_of(address, &module) && !module.is_executable && is_named(&module, names);
}

bool cg_code_watches_mappings(uintptr_t address) {
    return is_in(address,
                 (const char *const[]){"libucm", "libopen-pal", "mca_", "libfabric", NULL});
}

bool cg_code_is_drivers(uintptr_t address) {
    return is_in(address, drivers);
}

_Atomic uintptr_t cg_system_code_pages[];
_Atomic uint16_t cg_framework_tags[];

/* The ends, which it may share with a neighbour, hold tables and data. */
static void tag_as_framework(const struct cg_module *module) {
    const uintptr_t step = 64 * CG_KIB;
    for (uintptr_t at = cg_align_up(module->start, step); at + step <= module->end; at += step)
        CG_STORE(*cg_framework_tag_at(at), cg_framework_tag_for(at));
}

static bool is_system(const struct cg_module *module) {
    const char *path = module->path;
    if (is_named(module, frameworks) || is_named(module, drivers)) {
        if (!cg_options.exact)
            tag_as_framework(module);
        return true;
    }
    bool is_installed = cg_starts_with(path, "/lib") || cg_starts_with(path, "/usr/lib") ||
                        strstr(path, "-packages/") || strstr(path, "/lib-dynload/");
    return (is_installed && !module->is_executable) ||
           cg_frame_is_system(&(struct cg_frame){.module = path});
}

bool cg_code_is_system(uintptr_t address) {
    static _Atomic uintptr_t modules[1 << 10]; /* each one's start, plus one if it is */
    struct cg_module module;
    if (cg_code_is_known_as_system(address))
        return true;
    if (!cg_code_is_known_as_framework(address) && cg_module_of(address, &module)) {
        uintptr_t start = cg_align_down(module.start, 2);
        _Atomic uintptr_t *place = &modules[cg_hash_bits(start, 10)];
        uintptr_t known = *place;
        if (cg_align_down(known, 2) != start)
            CG_STORE(*place, known = start + is_system(&module));
        if (known == start)
            return false;
    }
    CG_STORE(*cg_system_code_page(address), address >> CG_CODE_PAGE_BITS);
    return true;
}

bool cg_site_is_systems(cg_site site) {
    const uintptr_t *frames = NULL;
    size_t count = cg_site_frames(site, &frames);
    for (size_t i = 0; i < count; i++)
        if (!is_in(frames[i] - 1, go_betweens))
            return cg_code_is_system(frames[i] - 1);
    return true;
}

bool cg_site_is_mpis(cg_site site) {
    static _Atomic cg_site known[1 << 10];
    const uintptr_t *frames = NULL;
    _Atomic cg_site *place = &known[site % CG_COUNT(known)];
    for (size_t i = cg_site_frames(site, &frames); *place != site && i--;)
        if (is_in(frames[i] - 1, transports))
            CG_STORE(*place, site);
    return *place == site;
}

bool cg_call_site_is_users(cg_site site) {
    const uintptr_t *frames = NULL;
    size_t count = cg_site_frames(site, &frames);
    for (size_t i = 0; i < count; i++)
        if (!is_in(frames[i] - 1, drivers))
            return !cg_code_is_system(frames[i] - 1);
    return false;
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
