/* The pattern in a small slot, read and written with hardly a branch. These serve blocks that end
 * within CG_TINY_END_BYTES or CG_SMALL_END_BYTES of their slot's end, as all do unless they were
 * specially aligned. */
#pragma once

#include "heap/classes.h"
#include "memory/guard.h"

enum {
    CG_TINY_END_BYTES = 32,
    CG_SMALL_END_BYTES = CG_SMALL_GAP + 16
};

/* Each is filled and verified in its own way. */
enum cg_small_kind {
    CG_TINY_TO_A_LINE,
    CG_TINY_BEYOND,
    CG_NOT_TINY,
    CG_SMALL_KINDS
};

CG_INLINE enum cg_small_kind cg_small_kind_of(size_t stride) {
    return stride > CG_TINY_MAX_STRIDE ? CG_NOT_TINY
           : stride > CG_CACHE_LINE    ? CG_TINY_BEYOND
                                       : CG_TINY_TO_A_LINE;
}

CG_INLINE cg_word_pair cg_pairs_changed(uintptr_t start, size_t bytes) {
    cg_word_pair changed = {0, 0};
#pragma GCC unroll 4
    for (size_t at = 0; at < bytes; at += sizeof changed)
        changed |= *cg_pair_at(start + at) ^ (cg_word_pair) { cg_guard_word, cg_guard_word };
    return changed;
}

CG_INLINE void cg_pairs_fill(uintptr_t start, size_t bytes) {
    const cg_word_pair pattern = {cg_guard_word, cg_guard_word};
#pragma GCC unroll 4
    for (size_t at = 0; at < bytes; at += sizeof pattern)
        *cg_pair_at(start + at) = pattern;
}

CG_INLINE bool cg_tiny_guards_are_whole(uintptr_t start, size_t stride, size_t size) {
    static const uint64_t masks[] = {0, 0, 0, 0, ~0ULL, ~0ULL, ~0ULL, ~0ULL};
    uintptr_t mask = (uintptr_t)masks + stride - size;
    uintptr_t end = start + stride;
    cg_word_pair pattern = {cg_guard_word, cg_guard_word};
    cg_word_pair changed = ((*cg_pair_at(end - 32) ^ pattern) & *cg_pair_at(mask)) |
                           ((*cg_pair_at(end - 16) ^ pattern) & *cg_pair_at(mask + 16));
    return !(changed[0] | changed[1] | (*cg_word_at(start - CG_TINY_FRONT_GUARD) ^ cg_guard_word));
}

/* These two cover one to four runs' worth with runs that overlap: a loop's end would be
 * mispredicted. */
CG_INLINE void cg_runs_fill(uintptr_t start, size_t bytes, size_t run) {
    size_t last = bytes - run;
    cg_pairs_fill(start, run);
    cg_pairs_fill(start + cg_min(run, last), run);
    cg_pairs_fill(start + cg_min(2 * run, last), run);
    cg_pairs_fill(start + last, run);
}

CG_INLINE bool cg_runs_are_whole(uintptr_t start, size_t bytes, size_t run) {
    size_t last = bytes - run;
    cg_word_pair changed =
        cg_pairs_changed(start, run) | cg_pairs_changed(start + cg_min(run, last), run) |
        cg_pairs_changed(start + cg_min(2 * run, last), run) | cg_pairs_changed(start + last, run);
    return !(changed[0] | changed[1]);
}

/* Both take a freed block. The next slot's front guard is left alone: it may hold evidence. */
CG_INLINE void cg_small_fill(enum cg_small_kind kind, uintptr_t start, size_t stride) {
    if (kind == CG_NOT_TINY)
        cg_pairs_fill(start, CG_BRIEF_FILL_BYTES);
    else
        cg_runs_fill(start, stride - CG_TINY_FRONT_GUARD, kind == CG_TINY_BEYOND ? 64 : 16);
}

CG_INLINE bool cg_small_is_filled(enum cg_small_kind kind, uintptr_t start, size_t stride) {
    if (kind == CG_NOT_TINY)
        return cg_runs_are_whole(start, CG_BRIEF_FILL_BYTES, 16);
    return cg_runs_are_whole(start, stride - CG_TINY_FRONT_GUARD, kind == CG_TINY_BEYOND ? 64 : 16);
}

/* For the small classes that are not tiny. */

CG_INLINE bool cg_small_guards_are_whole(uintptr_t start, size_t stride, size_t size) {
    static const uint64_t masks[] = {0, 0, ~0ULL, ~0ULL};
    uintptr_t gap = start + stride - CG_SMALL_GAP;
    cg_word_pair changed =
        cg_pairs_changed(gap - 16, 16) & *cg_pair_at((uintptr_t)masks + gap - start - size);
    changed |= cg_pairs_changed(gap, CG_SMALL_GAP) |
               cg_pairs_changed(start - CG_SMALL_GAP / 2, CG_SMALL_GAP / 2);
    return !(changed[0] | changed[1]);
}

/* For a block of any small class, up to the next slot's front guard: 24 bytes for a tiny one, and
 * else 48. The compiler is kept from making a branch of that. */
CG_INLINE void cg_small_write_back_guard(uintptr_t start, size_t stride) {
    size_t more = stride > CG_TINY_MAX_STRIDE;
    __asm__("" : "+r"(more));
    uintptr_t last = start + stride - CG_TINY_FRONT_GUARD - 16 - 24 * more;
    cg_pairs_fill(last - 8 - 24 * more, 16);
    cg_pairs_fill(last - 8 - 8 * more, 16);
    cg_pairs_fill(last, 16);
}
