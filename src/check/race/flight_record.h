/* What the files of the race check share. */
#pragma once

#include "check/race/flight.h"
#include "model/services.h"

struct cg_flight {
    struct cg_block buffer;
    struct cg_cuda_block *record; /* NULL unless the buffer is a pinned block */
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
    uintptr_t protected_start, protected_end;
    uintptr_t frame; /* of a buffer on the stack of `thread` */
    unsigned thread, reviews;
    struct cg_sighting other_wait;

    struct cg_race {
        bool is_seen, is_weighed;
        enum cg_problem problem;
        enum cg_race_doubt doubt;
        const char *entry;
        cg_site at;
        struct cg_access access;
    } race;
};

/* Reports the race of a flight that has left the table, if it is one. Returns true if the verdict
 * must wait, with `may_wait`, for what the program queues while the copy is pending. */
bool cg_flight_judge(const struct cg_call *call, struct cg_flight *flight, bool may_wait);
