/* Host code has more uses for a range of memory than a CUDA copy has: it saves stacks and data
 * segments. So this accuses less readily than cg_bounds_judge. */
#include "canary/bounds_parts.h"

enum {
    LONGEST_RUN_UP = 64 /* a longer one may be a whole segment or stack */
};

/* A range that begins ahead of a variable and ends within it belongs to no object. */
static bool runs_into_local(const struct cg_caller *caller, const struct cg_span *span,
                            struct cg_bounds *bounds) {
    struct cg_cursor frame;
    uintptr_t last = span->start + span->bytes - 1;
    cg_unwind_from_caller(&frame, caller);
    return cg_is_on_own_stack(last) && cg_stack_find_frame(&frame, last, &(size_t){0}) &&
           span->start + LONGEST_RUN_UP >= frame.sp && cg_frame_describe(&frame, last, bounds) &&
           bounds->block.start > span->start;
}

static bool runs_into_global(const struct cg_span *span, struct cg_bounds *bounds) {
    uintptr_t end = span->start + span->bytes;
    const struct cg_global *global = cg_symbols_global(end - 1, false);
    if (!global || !global->is_object || global->start - span->start - 1 >= LONGEST_RUN_UP ||
        !(global = cg_symbols_global(end - 1, true)))
        return false;
    cg_bounds_name(bounds, global->start, global->end - global->start, &global->names);
    /* A segment ends where its last variable does. */
    return global->start > span->start && end < global->end;
}

/* Coroutines that share a stack read it across frames, and later write it back. */
static bool copies_stack(struct cg_cursor *frame, const struct cg_span *span) {
    static _Atomic bool was_saved;
    bool crosses_frames =
        cg_span_passes(span, frame->cfa) && !cg_span_passes(span, cg_this_thread->stack_high);
    if (crosses_frames && !span->is_write)
        was_saved = true;
    return crosses_frames && was_saved;
}

bool cg_bounds_are_crossed(const struct cg_caller *caller, uintptr_t start, size_t bytes,
                           bool is_write, struct cg_block *variable) {
    const struct cg_span span = {start, bytes, is_write};
    bool is_local = cg_is_on_own_stack(start);
    uintptr_t end = 0;
    *variable = (struct cg_block){.start = start};
    if (is_local) {
        struct cg_cursor frame;
        cg_unwind_from_caller(&frame, caller);
        if (!cg_stack_find_frame(&frame, cg_max(start, caller->sp), &(size_t){0}) ||
            copies_stack(&frame, &span))
            return false;
        if (cg_frame_surely_fits(&frame, &span, &end)) {
            variable->size = end ? end - start : 0;
            return false;
        }
    } else {
        const struct cg_global *global = cg_symbols_global(start, false);
        if (!global)
            return false;
        if (!cg_span_passes(&span, global->end)) {
            *variable =
                (struct cg_block){.start = global->start, .size = global->end - global->start};
            return false;
        }
    }

    struct cg_bounds left = {0};
    enum cg_bounds_verdict verdict = cg_bounds_judge(caller, 0, start, bytes, is_write, &left);
    if (verdict == CG_BOUNDS_FIT)
        return false;
    bool has_left = verdict == CG_BOUNDS_PAST_VARIABLE ||
                    (verdict == CG_BOUNDS_PAST_ROOM && is_local && is_write);
    struct cg_bounds entered = {.block.space = is_local ? CG_SPACE_STACK : CG_SPACE_GLOBAL};
    bool has_entered =
        is_local ? runs_into_local(caller, &span, &entered) : runs_into_global(&span, &entered);
    /* Of two neighbours, the one that holds more of the range was probably meant. */
    if (has_entered &&
        (!has_left || (start != left.block.start && entered.block.start - start <= bytes / 2)))
        *variable = entered.block;
    else if (has_left)
        *variable = left.block;
    return has_left || has_entered;
}
