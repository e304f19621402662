/* A site as the user thinks of it: their own frames, and the call that they wrote. */
#pragma once

#include "memory/block.h"
#include "symbols/symbols.h"

enum {
    CG_STACK_FRAMES = 32,
    CG_RAW_FRAMES = 384,
    CG_CALL_NAME_BYTES = 64
};

struct cg_stack {
    char call[CG_CALL_NAME_BYTES]; /* such as cudaMemcpy; else the entry given; else empty */
    size_t count;
    const struct cg_frame *frames[CG_STACK_FRAMES]; /* with no count, the first is zeros */
};

/* `entry` is the function of cuguard's that was called at the site, or NULL. */
struct cg_stack cg_stack_of(cg_site site, const char *entry);
/* For the site where a block in that space was allocated or freed. */
static inline struct cg_stack cg_stack_of_block(cg_site site, enum cg_space space) {
    return cg_stack_of(site, space >= CG_SPACE_PINNED ? "cu" : NULL);
}

/* Every frame of a site, the system's too; returns how many. */
size_t cg_stack_all_frames(const struct cg_frame *all[CG_RAW_FRAMES], cg_site site);

/* The same from frames that are known already, innermost first. */
void cg_stack_select(struct cg_stack *stack, const struct cg_frame *const *frames, size_t count,
                     const char *entry);

/* Copies the first frame and its callers, but the system's only if it is the system's too, or
 * `wants_all`. Returns how many. */
size_t cg_stack_shown(struct cg_frame shown[CG_STACK_FRAMES], const struct cg_stack *stack,
                      size_t limit, bool wants_all);

/* Whether the frame belongs to the C or C++ runtime, a sanitizer, CUDA, Python, PyTorch or cuguard.
 */
bool cg_frame_is_system(const struct cg_frame *frame);
/* Whether it is in Python's own library or an installed package. Such are the system's too. */
bool cg_frame_is_installed(const struct cg_frame *frame);
/* Whether it starts the program or a thread. */
bool cg_frame_is_outermost(const struct cg_frame *frame);
/* Whether it is a test framework's. */
bool cg_frame_runs_tests(const struct cg_frame *frame);
/* The start of the frame's line of source, or "". It lasts until the next call. */
const char *cg_source_line(const struct cg_frame *frame);
