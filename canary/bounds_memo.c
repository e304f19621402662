/* Remembers the local that a call's stack copied last, so that a loop need not unwind to it. */
#include "canary/bounds_parts.h"
#include "os/module.h"

enum {
    MEMO_BITS = 6
};

/* The same stack at the same depth has the same variable, but for what alloca has moved: hence the
 * return address of the variable's frame. */
struct fit {
    cg_site site;
    unsigned generation;
    uintptr_t sp, start, end;
    uintptr_t return_slot, return_address;
};

static struct fit *place_in(struct fit *memo, cg_site site, uintptr_t start) {
    return &memo[cg_hash_bits(start + site, MEMO_BITS)];
}

CG_HOT bool cg_bounds_known_to_fit(const struct cg_caller *caller, cg_site site, uintptr_t start,
                                   size_t bytes) {
    struct fit *memo = cg_thread_storage_if_made(CG_SLOT_FITS);
    if (!memo)
        return false;
    const struct fit *fit = place_in(memo, site, start);
    return site && fit->site == site && fit->sp == caller->sp && fit->start == start &&
           bytes <= fit->end - start && fit->generation == cg_modules_generation() &&
           fit->return_slot < cg_this_thread->stack_high &&
           *(const uintptr_t *)fit->return_slot == fit->return_address;
}

bool cg_bounds_learn_fit(const struct cg_caller *caller, cg_site site, const struct cg_span *span) {
    struct cg_cursor frame;
    size_t depth = 0;
    uintptr_t end = 0;
    cg_unwind_from_caller(&frame, caller);
    if (!cg_stack_find_frame(&frame, span->start, &depth) ||
        !cg_frame_surely_fits(&frame, span, &end))
        return false;
    uintptr_t return_slot = end ? cg_unwind_return_slot(&frame) : 0;
    const uintptr_t *frames = NULL;
    /* A site is only the inner end of a stack, and may not reach the frame. */
    if (!return_slot || return_slot < caller->sp || !cg_is_on_own_stack(caller->sp) ||
        !cg_is_on_own_stack(return_slot) || depth >= cg_site_frames(site, &frames) ||
        frames[depth] != frame.pc)
        return true;
    struct fit *memo = cg_thread_storage(CG_SLOT_FITS, sizeof *memo << MEMO_BITS);
    if (memo)
        *place_in(memo, site, span->start) =
            (struct fit){site,        cg_modules_generation(),        caller->sp, span->start, end,
                         return_slot, *(const uintptr_t *)return_slot};
    return true;
}
