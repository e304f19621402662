/* Asynchronous copies whose host buffer is watched until they finish. A race is a finding only
 * while a marker, queued right behind the copy, proves that the copy is still pending. */
#pragma once

#include "check/budget.h"
#include "check/order.h"
#include "check/services.h"
#include "check/transfer.h"

struct cg_flight {
    struct cg_block buffer;
    struct cg_cuda_block *record; /* NULL unless the buffer is a pinned block */
    uintptr_t start;
    size_t bytes;
    bool is_source, is_contiguous, has_full_sum;
    bool is_pageable; /* the driver may have used it within the call, so nothing is ever proven */
    bool is_written_next; /* by a later copy in the same stream */

    cg_site site;
    const char *entry;
    struct cg_stream *stream;
    uint64_t moment;
    struct cg_marker marker;

    uint64_t quick_sum, full_sum;
    uintptr_t protected_start, protected_end;
    uintptr_t frame; /* of a buffer on the stack of `thread` */
    unsigned thread, reviews;
    struct cg_sighting other_wait;
};

enum {
    CG_FLIGHT_FIRST_RUNS = 16 /* of a site, which are all watched */
};
extern CG_HIDDEN _Atomic uint8_t cg_flight_runs_by_site[1 << CG_SITE_BITS];

/* The usual answer for a hot site, at little cost. False leaves the choice to cg_flight_prepare. */
static inline bool cg_flight_is_passed_over(const struct cg_call *call) {
    return atomic_load_explicit(&cg_flight_runs_by_site[call->site], memory_order_relaxed) >=
               CG_FLIGHT_FIRST_RUNS &&
           cg_budget_still_refuses();
}

/* Before a copy is queued: decides whether to watch this side of it, and fills in the flight if so.
 * With `reads_late`, pageable memory too is used in stream order, and not staged by the call. */
bool cg_flight_prepare(struct cg_flight *flight, const struct cg_call *call,
                       struct cg_stream *stream, const struct cg_side *side, bool is_source,
                       bool reads_late);
/* After it was queued, and the flight's moment and marker were set. */
void cg_flight_watch(struct cg_flight *flight);

extern CG_HIDDEN _Atomic size_t cg_flights_watched;
/* Whether one may still be owed a review that the budget does not ration. */
extern CG_HIDDEN atomic_bool cg_flights_include_fresh;

static inline bool cg_flights_any(void) {
    return atomic_load_explicit(&cg_flights_watched, memory_order_relaxed);
}

void cg_flights_review_all(const struct cg_call *call);

/* Before a wait or another copy: looks for changed sources and frames that have ended. */
static inline void cg_flights_review(const struct cg_call *call) {
    if (cg_flights_any() && (cg_flights_include_fresh || !cg_budget_still_refuses()))
        cg_flights_review_all(call);
}

/* Lets go of those that a wait has covered. `call` is that wait, or NULL. Calls no driver entry. */
void cg_flights_retire(const struct cg_call *call);
/* Queued work of another stream will write the range, so a change there proves nothing. */
void cg_flights_overwritten(const struct cg_stream *stream, uintptr_t start, size_t bytes);
/* The range is being released. That is a race unless the call waits. Calls no driver entry. */
void cg_flights_release(const struct cg_call *call, uintptr_t start, size_t bytes, bool call_waits);
/* After a call that may have waited without saying so. */
void cg_flights_drop_landed(void);
/* Markers are about to become unreadable. */
void cg_flights_drop_all(void);

/* For SIGSEGV: true if cuguard's own protection caused it, and the access can now be repeated. */
bool cg_flights_explain_trap(const void *signal_context, const struct cg_access *access,
                             bool is_in_driver);

void cg_flights_after_fork(void);
