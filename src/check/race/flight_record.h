/* What the files of the race check share. */
#pragma once

#include "check/race/flight.h"
#include "model/order.h"
#include "model/services.h"

struct cg_flight {                 /* NOLINT(clang-analyzer-optin.performance.Padding) */
    struct cg_flight *next_chosen; /* by the same call */
    struct cg_block buffer;
    struct cg_cuda_block *record;  /* NULL unless the buffer is a block of CUDA's */
    struct cg_cuda_block *pinning; /* that, or its registration */
    const char *kernel;            /* if the work is a kernel's, and not a copy */
    uintptr_t start;
    size_t bytes;
    bool is_source, is_contiguous, has_full_sum;
    bool is_pageable; /* the driver may have used it within the call, so nothing is ever proven */
    bool is_written_next;  /* by a later copy in the same stream */
    bool is_beside_kernel; /* one of any stream was unfinished when it was queued */
    bool is_behind_kernel; /* which may spin until it gets a signal */
    bool may_be_signalled;
    const char *kernel_ahead;
    uint64_t kernels_done;
    cg_site site;
    const char *entry;
    struct cg_stream *stream;
    uint64_t moment;
    struct cg_marker marker;
    uint64_t quick_sum, full_sum;
    bool has_page_trap, has_watchpoints;
    bool was_pending_at_trap; /* at the latest, before its instruction was decoded */
    bool has_edges;
    uint64_t edges[2]; /* the sums of a destination's first and last word, before it was written */
    uintptr_t frame;   /* of a buffer on the stack of `thread` */
    unsigned thread, reviews;
    struct cg_sighting other_wait;

    struct cg_race {
        bool is_seen, is_weighed;
        /* A touch of a few bytes is judged later. A load may be the first of a loop that polls, and
         * a store may change nothing. */
        bool is_on_probation;
        bool was_pending; /* at the touch */
        const struct cg_thread *thread;
        unsigned thread_number, later_touches;
        uint64_t sum; /* of the first bytes that a store was about to write, or 0 */
        enum cg_problem problem;
        enum cg_race_doubt doubt;
        const char *entry;
        cg_site at;
        struct cg_access access;
    } race;
};

static inline bool cg_flight_overlaps(const struct cg_flight *flight, uintptr_t start,
                                      size_t bytes) {
    return flight->start < start + bytes && start < flight->start + flight->bytes;
}

static inline bool cg_flight_is_complete(const struct cg_flight *flight) {
    return cg_order_is_complete(flight->stream, flight->moment);
}

/* What a pass over the table is about. */
struct cg_occasion {
    const struct cg_call *call;
    uintptr_t start;
    size_t bytes;
    bool waits;
    bool moves_on; /* the thread has made a call that is no part of polling */
    bool is_last;  /* a flight that is let go cannot stay for its verdict */
    const void *subject;
};

/* flight.c */

/* Asks `keeps` about each flight, under the table's lock; NULL keeps none. Then judges races. */
void cg_flights_sift(bool (*keeps)(struct cg_flight *, struct cg_occasion *),
                     struct cg_occasion *occasion);

/* flight_choice.c */

/* Of some of its bytes, whatever traps lie on them; 0 if the program has closed their pages. */
uint64_t cg_flight_sum(const struct cg_flight *flight, uintptr_t start, size_t bytes);
/* Its first or last word, or as much of that as is aligned. */
struct cg_watchpoint cg_flight_edge(const struct cg_flight *flight, bool is_last);
bool cg_flight_source_has_changed(const struct cg_flight *flight);

/* flight_traps.c: both take the whole table, with the flight in it or just gone. */

void cg_flight_set_traps(struct cg_flight *flight, const struct cg_flight *table, size_t count);
void cg_flight_lift_traps(const struct cg_flight *gone, const struct cg_flight *table,
                          size_t count);
/* The name of its watchpoints, apart from those of the block that starts there. */
static inline uintptr_t cg_flight_owner(const struct cg_flight *flight) {
    return ~flight->start;
}

/* flight_touch.c */

/* Whether it is a download of an array, after which nothing was queued that the host could poll. */
bool cg_flight_is_last_news(const struct cg_flight *flight);
/* Ends a probation if the occasion decides it. Returns whether the flight stays in the table. */
bool cg_flight_review_probation(struct cg_flight *flight, const struct cg_occasion *occasion,
                                bool is_kept);

/* flight_verdict.c */

/* Takes up to 30 µs. */
bool cg_flight_is_provably_pending(const struct cg_flight *flight);
/* Reports the race of a flight that has left the table, if it is one. Returns true if the verdict
 * must wait, with `may_wait`, for what the program queues while the copy is pending. */
bool cg_flight_judge(const struct cg_call *call, struct cg_flight *flight, bool may_wait);
