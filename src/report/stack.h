/* A site as the user thinks of it: their own frames, and the call that they wrote. */
#pragma once

#include "symbols/symbols.h"
#include "unwind/site.h"

enum {
    CG_STACK_FRAMES = 32,
    CG_RAW_FRAMES = 160,
    CG_CALL_NAME_BYTES = 64
};

struct cg_stack {
    char call[CG_CALL_NAME_BYTES]; /* such as cudaMemcpy; else the entry given; else empty */
    size_t count;
    const struct cg_frame *frames[CG_STACK_FRAMES]; /* with no count, the first is zeros */
};

/* `entry` is the function of cuguard's that was called at the site, or NULL. */
struct cg_stack cg_stack_of(cg_site site, const char *entry);

/* Every frame of a site, the system's too; returns how many. */
size_t cg_stack_all_frames(const struct cg_frame *all[CG_RAW_FRAMES], cg_site site);

/* The same from frames that are known already, innermost first. */
void cg_stack_select(struct cg_stack *stack, const struct cg_frame *const *frames, size_t count,
                     const char *entry);

/* Whether the frame belongs to the C or C++ runtime, a sanitizer, CUDA, Python, PyTorch or cuguard.
 */
bool cg_frame_is_system(const struct cg_frame *frame);
