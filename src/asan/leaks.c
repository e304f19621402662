/* The driver keeps pointers where LeakSanitizer cannot see them, so its blocks are excused. */
#include "asan/callbacks.h"
#include "base/arena.h"
#include "base/text.h"
#include "os/exports.h"
#include "os/module.h"
#include <string.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((weak, visibility("default"))) void __lsan_ignore_object(const void *block);
CG_WEAK void __lsan_disable(void);
CG_WEAK void __lsan_enable(void);

#define DRIVER "libcuda.so"
#define DRIVER_PARTS "libnvidia-"

static bool is_drivers(cg_site site) {
    const uintptr_t *frames = NULL;
    struct cg_module module;
    for (size_t i = cg_site_frames(site, &frames); i--;)
        if (cg_module_of(frames[i] - 1, &module) &&
            (cg_starts_with(cg_base_name(module.path), DRIVER) ||
             cg_starts_with(cg_base_name(module.path), DRIVER_PARTS)))
            return true;
    return false;
}

void cg_asan_pause_leak_tracking(void) {
    cg_asan_callbacks_keep();
    if (__lsan_disable)
        __lsan_disable();
}

void cg_asan_resume_leak_tracking(void) {
    if (__lsan_enable)
        __lsan_enable();
}

void cg_asan_excuse(uintptr_t block) {
    if (__lsan_ignore_object)
        __lsan_ignore_object((const void *)block);
}

void cg_asan_excuse_if_drivers(uintptr_t block, cg_site site) {
    static _Atomic signed char verdicts[1 << CG_SITE_BITS]; /* 0 until the site is judged */
    if (!verdicts[site])
        verdicts[site] = is_drivers(site) ? 1 : -1;
    if (verdicts[site] > 0)
        cg_asan_excuse(block);
}

/* For blocks from before cuguard's constructor. The executable's own definition hides this one,
 * which in turn must not hide a library's. */
CG_EXPORT const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void) {
    static const char ours[] = "leak:" DRIVER "\nleak:" DRIVER_PARTS "\n";
    const char *(*next)(void) = CG_NEXT(__lsan_default_suppressions);
    const char *theirs = next ? next() : NULL;
    char *both = theirs ? cg_arena_alloc(sizeof ours + strlen(theirs)) : NULL;
    if (both)
        stpcpy(stpcpy(both, ours), theirs);
    return both ? both : ours;
}
