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
    uintptr_t sp, start, bytes;
    uintptr_t return_slot, return_address;
    enum cg_bounds_verdict verdict;
};

static struct fit *place_in(struct fit *memo, cg_site site, uintptr_t start) {
    return &memo[cg_hash_bits(start + site, MEMO_BITS)];
}

CG_HOT enum cg_bounds_verdict cg_bounds_recall(const struct cg_caller *caller, cg_site site,
                                               uintptr_t start, size_t bytes) {
    struct fit *memo = cg_thread_storage_if_made(CG_SLOT_FITS);
    if (!memo)
        return CG_BOUNDS_ELSEWHERE;
    const struct fit *fit = place_in(memo, site, start);
    bool is_same = site && fit->site == site && fit->sp == caller->sp && fit->start == start &&
                   bytes <= fit->bytes && fit->generation == cg_modules_generation() &&
                   fit->return_slot < cg_this_thread->stack_high &&
                   *(const uintptr_t *)fit->return_slot == fit->return_address;
    return is_same ? fit->verdict : CG_BOUNDS_ELSEWHERE;
}

void cg_bounds_remember(const struct cg_caller *caller, cg_site site, struct cg_cursor *frame,
                        size_t depth, const struct cg_span *span, enum cg_bounds_verdict verdict) {
    uintptr_t return_slot = cg_unwind_return_slot(frame);
    const uintptr_t *frames = NULL;
    /* A site is only the inner end of a stack, and may not reach the frame. */
    if (!return_slot || return_slot < caller->sp || !cg_is_on_own_stack(caller->sp) ||
        !cg_is_on_own_stack(return_slot) || depth >= cg_site_frames(site, &frames) ||
        frames[depth] != frame->pc)
        return;
    struct fit *memo = cg_thread_storage(CG_SLOT_FITS, sizeof *memo << MEMO_BITS);
    if (memo)
        *place_in(memo, site, span->start) = (struct fit){
            site,        cg_modules_generation(),         caller->sp, span->start, span->bytes,
            return_slot, *(const uintptr_t *)return_slot, verdict};
}

bool cg_bounds_learn_fit(const struct cg_caller *caller, cg_site site, const struct cg_span *span) {
    struct cg_cursor frame;
    size_t depth = 0;
    uintptr_t end = 0;
    cg_unwind_from_caller(&frame, caller);
    if (!cg_stack_find_frame(&frame, span->start, &depth) ||
        !cg_frame_surely_fits(&frame, span, &end))
        return false;
    if (end)
        cg_bounds_remember(caller, site, &frame, depth,
                           &(struct cg_span){.start = span->start, .bytes = end - span->start},
                           CG_BOUNDS_FIT);
    return true;
}
