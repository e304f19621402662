/* The bounds of locals and globals, from debug information and call frames. */
#pragma once

#include "memory/block.h"

enum cg_bounds_verdict {
    CG_BOUNDS_ELSEWHERE,     /* the address is in no thread's stack and no module */
    CG_BOUNDS_FIT,           /* within a variable */
    CG_BOUNDS_UNKNOWN,       /* not shown to be wrong; the bytes are there and may be used */
    CG_BOUNDS_SUSPECTED,     /* past the block, a local whose slot may hold something larger */
    CG_BOUNDS_PAST_VARIABLE, /* the block is that variable */
    CG_BOUNDS_PAST_ROOM,     /* no variable is known; the block runs from the first byte to the
                                frame's saved registers, or to the end of the stack or segment */
    CG_BOUNDS_RETURNED,      /* in a frame that has returned */
    CG_BOUNDS_READ_ONLY,     /* a write to a constant */
};

struct cg_bounds {
    struct cg_block block; /* its space is always set; the rest, for the last five verdicts */
    bool is_pointer;       /* the variable is one, so its value was probably meant */
};

/* Judges a range that the calling thread hands to a copy. `caller` is the code that called into
 * cuguard; the frames inside it are not the program's. `site` is its stack, or 0. May start the
 * debug-information helper. */
enum cg_bounds_verdict cg_bounds_judge(const struct cg_caller *caller, cg_site site,
                                       uintptr_t start, size_t bytes, bool is_write,
                                       struct cg_bounds *bounds);

/* The verdict, if a local was lately judged for the same stack and it was FIT or UNKNOWN; else
 * ELSEWHERE. Far cheaper. */
enum cg_bounds_verdict cg_bounds_recall(const struct cg_caller *caller, cg_site site,
                                        uintptr_t start, size_t bytes);

/* For a range that host code is about to use, in a module or in the calling thread's stack. True if
 * it is proven to cross an edge of `variable`, which has no name if only its frame's room is known.
 * Else `variable` is a stretch in which any such range is sound, or is empty. */
bool cg_bounds_are_crossed(const struct cg_caller *caller, uintptr_t start, size_t bytes,
                           bool is_write, struct cg_block *variable);

/* Names the variable that holds an address, for a report; false if none is known. Signal-safe. */
bool cg_bounds_describe(uintptr_t address, struct cg_block *block);
