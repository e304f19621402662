/* Chooses, by counts alone, which calls pay for a costly check: the first few of each site, and
 * then one in N for ever. With exact=1, all of them. */
#pragma once

#include "unwind/site.h"

/* Each check, how many of a site's first calls get it, and N. On a GPU a call takes 2 to 8 µs, and
 * N is set so that a check adds about half a percent to that. */
/* clang-format off */
#define CG_SAMPLED_CHECKS(X) \
    X(DEVICE_GUARD,     16,   32) /* a read of the GPU, ahead of a download: 2 µs */ \
    X(BUSY_GUARD,      255,   12) /* a device guard's write, and its read at the free: 7 µs each */ \
    X(BUSY_QUARANTINE, 255,   12) /* the wait before a freed block is held back: 3 µs */ \
    X(POOL_GUARD,       16,  512) /* two copies and two markers in the stream */ \
    X(TENSOR_SLACK,      8, 1024) /* two copies and a marker for each output of a kernel */ \
    X(MOVING_GUARD,     16, 2048) /* managed or write-combined: a page may move, twice */ \
    X(SWEEP_AFTER_WAIT, 16,  512) /* a system call for each of 16 blocks */ \
    X(BYSTANDER,       255,   16) /* any one block; asked once in 64 calls */ \
    X(WATCH,            16, 1024) /* a marker and two sums: 3 µs and more */ \
    X(WATCH_PENDING,    16,    8) /* watchpoints on such a copy: 25 µs */ \
    X(WHOLE_SUM,         2,   64) /* of a watched source, in place of stripes */ \
    X(LAUNCH_LIST,      16, 1024) /* a walk of the stack, and a look at each argument */ \
    X(FREED_MEMBER,     16,  256) /* whose launch it is, that has a freed pointer in a struct */ \
    X(RESULTS,          16,   64) /* the places that a query writes to */ \
    X(OWNER,             4, 4096) /* the type of a download's variable */ \
    X(GLANCE,            0,    8) /* a source's first bytes: 50 ns */ \
    X(OWN_PAGES,        16,  256) /* for a pinned or managed block, to close when it is freed */ \
    X(WATCH_NEW_BLOCK,   1, 8192) /* watchpoints, with their hits: 100 µs */ \
    X(WATCH_COPIED,      4, 16384) \
    X(BRANCHES,         16,   64) /* of a graph that has changed, searched for races anew */ \
    X(MARK,              4, 8192) /* a marker, to show that racing work is pending: 2 µs */ \
    X(RACE_AGAIN,       16,   16) /* more of those, for a site that has shown a conflict */ \
    X(HOLD,             16, 1024) /* a send beside a kernel that has its buffer waits for it */ \
    X(BUSY_ARGUMENTS,   16,   16) /* a launch's pointers, against MPI's requests */ \
    X(UNWRITTEN,        16,   64) /* a look for bytes that nothing wrote, with strict=1 */ \
    X(ADDRESSES,        16, 4096) /* a search of an upload or of arguments, byte by byte */
/* clang-format on */

#define X(name, first, every) CG_SAMPLE_##name,
enum cg_sampled {
    CG_SAMPLED_CHECKS(X) CG_SAMPLED_KINDS
};
#undef X

enum {
    CG_SAMPLED_SITES = 1 << 16,
    CG_BYTES_A_CALL = 256 * 1024 /* a copy counts for one more call with each of these */
};

extern CG_HIDDEN _Atomic uint8_t cg_first_tries[CG_SAMPLED_SITES][CG_SAMPLED_KINDS];
extern CG_HIDDEN CG_THREAD_LOCAL int32_t cg_calls_to_try[CG_SAMPLED_KINDS];

void cg_sample_take(enum cg_sampled check, cg_site site);

CG_INLINE unsigned cg_first_tries_of(enum cg_sampled check) {
#define X(name, first, every) first,
    static const uint8_t firsts[] = {CG_SAMPLED_CHECKS(X)};
#undef X
    return firsts[check];
}

CG_INLINE bool cg_sample_is_early(enum cg_sampled check, cg_site site) {
    return cg_first_tries[site % CG_SAMPLED_SITES][check] < cg_first_tries_of(check);
}

/* For a check whose first tries are used up by something else than its calls. */
CG_INLINE void cg_sample_count(enum cg_sampled check, cg_site site) {
    _Atomic uint8_t *tries = &cg_first_tries[site % CG_SAMPLED_SITES][check];
    if (cg_sample_is_early(check, site))
        CG_STORE(*tries, *tries + 1);
}

CG_INLINE bool cg_sample(enum cg_sampled check, cg_site site, size_t bytes) {
    cg_calls_to_try[check] -= 1 + (int32_t)cg_min(bytes / CG_BYTES_A_CALL, INT16_MAX);
    if (CG_LIKELY(cg_calls_to_try[check] > 0 && !cg_sample_is_early(check, site)))
        return false;
    cg_sample_take(check, site);
    return true;
}

/* Something was seen at the site, so its next calls count as first ones. */
static inline void cg_sample_anew(enum cg_sampled check, cg_site site) {
    CG_STORE(cg_first_tries[site % CG_SAMPLED_SITES][check], 0);
}
