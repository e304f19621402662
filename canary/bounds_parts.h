/* What the parts of the bounds check share. */
#pragma once

#include "canary/bounds.h"
#include "os/thread.h"
#include "symbols/variables.h"
#include "unwind/unwind.h"

/* One side of a copy. */
struct cg_span {
    uintptr_t start;
    size_t bytes;
    bool is_write;
};

static inline bool cg_span_passes(const struct cg_span *span, uintptr_t limit) {
    return limit < span->start || span->bytes > limit - span->start;
}

static inline void cg_bounds_name(struct cg_bounds *bounds, uintptr_t start, size_t size,
                                  const struct cg_variable_names *names) {
    bounds->block = (struct cg_block){.start = start,
                                      .size = size,
                                      .space = bounds->block.space,
                                      .name = names->name,
                                      .type = names->type,
                                      .function = names->function};
    bounds->is_pointer = names->is_pointer;
}

static inline enum cg_bounds_verdict cg_bounds_past_room(struct cg_bounds *bounds,
                                                         const struct cg_span *span,
                                                         uintptr_t limit, const char *function) {
    cg_bounds_name(bounds, span->start, cg_max(limit, span->start) - span->start,
                   &(struct cg_variable_names){.function = function});
    return CG_BOUNDS_PAST_ROOM;
}

/* Whether the span lies within a variable of the frame that is in scope. `fixed_end` gets the
 * variable's end, or 0 if its place or size is worked out at run time. */
bool cg_frame_surely_fits(struct cg_cursor *frame, const struct cg_span *span,
                          uintptr_t *fixed_end);
/* `frame` holds the first byte. `callee`, which may be NULL, names arguments passed in memory. */
enum cg_bounds_verdict cg_frame_judge(struct cg_cursor *frame, struct cg_cursor *callee,
                                      const struct cg_span *span, struct cg_bounds *bounds);
/* Whether each of its variables, if any are known, has a fixed place and size. */
bool cg_frame_is_fixed(const struct cg_cursor *frame);
bool cg_frame_describe(struct cg_cursor *frame, uintptr_t address, struct cg_bounds *bounds);

/* The span, which lies in the frame at that depth, will have this verdict whenever the stack is the
 * same. So will a shorter one. */
void cg_bounds_remember(const struct cg_caller *caller, cg_site site, struct cg_cursor *frame,
                        size_t depth, const struct cg_span *span, enum cg_bounds_verdict verdict);
/* Whether a span in the calling thread's stack surely fits a local, which is then remembered. */
bool cg_bounds_learn_fit(const struct cg_caller *caller, cg_site site, const struct cg_span *span);

/* Moves outwards to the frame that holds the address, counting steps; false if there is none. */
static inline bool cg_stack_find_frame(struct cg_cursor *frame, uintptr_t address, size_t *depth) {
    for (*depth = 0; !cg_frame_holds(frame, address); ++*depth)
        if (!cg_unwind_step(frame))
            return false;
    return true;
}

/* These hand their caller's pointers to the driver, and never one to a local of their own. */
bool cg_is_runtime_copy(const char *function);

/* Leaves `bounds` alone unless the span starts in such a variable. Not signal-safe. */
enum cg_bounds_verdict cg_thread_local_judge(const struct cg_span *span, struct cg_bounds *bounds);

/* Judges a span in the calling thread's stack. */
enum cg_bounds_verdict cg_stack_judge(const struct cg_caller *caller, cg_site site,
                                      const struct cg_span *span, struct cg_bounds *bounds);
