/* A replaced operator may call malloc, free or another operator, and need not be exported. So both
 * calls must be shown to be what the source says, and one of them to be the user's. */
#include "check/lifetime/mismatch.h"

#include "base/text.h"
#include "os/arch.h"
#include "os/module.h"
#include "os/os.h"
#include "report/report.h"
#include "report/stack.h"
#include <string.h>
#include <unistd.h>

/* 0 for a site without frames. */
static uintptr_t return_address_of(cg_site site) {
    const uintptr_t *frames = NULL;
    return cg_site_frames(site, &frames) ? frames[0] : 0;
}

/* An operator that ends in a tail call leaves no frame: only the instruction shows who was called.
 */
static bool calls_cuguard_by_name(cg_site site) {
    uintptr_t slot = cg_import_slot_of_call(return_address_of(site));
    return slot && cg_is_readable(slot) &&
           cg_is_in_module_of(cg_mismatch_judge, *(const uintptr_t *)slot);
}

/* Only debug information shows an operator that was inlined. libc has none to inline. */
static bool may_be_an_operator(cg_site site) {
    const struct cg_frame *frames[CG_RAW_FRAMES];
    size_t count = cg_stack_all_frames(frames, site);
    for (size_t i = 0; i < count; i++) {
        const char *name = frames[i]->name ? frames[i]->name : "";
        if (strstr(name, "operator new") || strstr(name, "operator delete"))
            return true;
    }
    return !count || !frames[0]->module || frames[0]->module_defines_new ||
           !(frames[0]->file || cg_starts_with(cg_base_name(frames[0]->module), "libc.so"));
}

/* In the executable, or in a library whose source is at hand. */
static bool is_users(cg_site site) {
    const struct cg_frame *innermost = NULL, *own = cg_stack_of(site, NULL).frames[0];
    cg_symbols_frames(return_address_of(site), &innermost);
    struct cg_module module;
    return own->file && own->module == innermost->module &&
           cg_module_of(return_address_of(site), &module) &&
           (module.is_executable || (!cg_frame_is_system(own) && access(own->file, F_OK) == 0));
}

bool cg_mismatch_judge(const struct cg_block *block, enum cg_heap_family family, const char *entry,
                       cg_site site) {
    static const char *const releasers[] = {
        [CG_BY_MALLOC] = "free", [CG_BY_NEW] = "delete", [CG_BY_NEW_ARRAY] = "delete[]"};
    if (!calls_cuguard_by_name(site) || !calls_cuguard_by_name(block->allocated) ||
        may_be_an_operator(site) || may_be_an_operator(block->allocated) ||
        !(is_users(site) || is_users(block->allocated)))
        return false;
    cg_report(&(struct cg_finding){.problem = CG_WRONG_FREE,
                                   .origin = CG_ORIGIN_HOST,
                                   .strength = CG_PROVEN,
                                   .entry = entry,
                                   .at = site,
                                   .buffer = *block,
                                   .access.start = block->start,
                                   .detail = releasers[family]});
    return true;
}
