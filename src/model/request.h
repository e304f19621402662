/* The buffers that MPI's unfinished requests keep busy. Forgetting one can only hide a race. */
#pragma once

#include "model/message.h"

struct cg_busy_buffer {
    uintptr_t request; /* several may have one handle: MPI shares it among finished sends */
    uintptr_t start;
    size_t span;
    const char *entry;
    cg_site site;
    uintptr_t caller; /* which stands in if there is none */
    bool is_written, has_gaps;
};

extern CG_HIDDEN _Atomic uint64_t cg_busy_buckets;

static inline bool cg_requests_any(void) {
    return atomic_load_explicit(&cg_busy_buckets, memory_order_relaxed);
}

void cg_request_add(const struct cg_call *call, const struct cg_message_part *part,
                    uintptr_t request);
void cg_request_end(uintptr_t request);
void cg_requests_end_all(void);

/* Copies out one that uses a byte of the extent, and conflicts with a read or a write of it. */
bool cg_requests_find(const struct cg_extent *extent, bool writes, struct cg_busy_buffer *found);
