/* Which queued work may be unfinished, over all streams and contexts. */
#pragma once

#include "model/call.h"
#include "model/order.h"

extern CG_HIDDEN struct cg_kernel_marks {
    _Alignas(64) _Atomic uint64_t latest; /* the moment of the latest launch of any thread */
    _Atomic uint64_t done_through;
    _Atomic uint64_t latest_gate, latest_host_write;
    _Atomic uint64_t passed_gate;      /* it, and all before it */
    struct cg_stream *_Atomic laggard; /* which last held that back */
} cg_kernel_marks;

void cg_work_list(struct cg_stream *stream, enum cg_work kind);

/* A launch that another thread's has overtaken takes a new moment, or it would count as done. */
CG_INLINE void cg_kernels_add(uint64_t moment) {
    uint64_t seen = cg_kernel_marks.latest;
    while (!atomic_compare_exchange_weak(&cg_kernel_marks.latest, &seen,
                                         seen < moment ? moment : cg_order_queued(NULL))) {
    }
}

/* Work of that moment was just queued. */
CG_INLINE void cg_work_queued(const struct cg_call *call, struct cg_stream *stream,
                              enum cg_work kind, uint64_t moment) {
    if (!stream)
        return;
    struct cg_latest_work *latest = &stream->work.latest[kind];
    if (kind == CG_WORK_KERNEL &&
        (!latest->call.moment || cg_order_is_complete(stream, latest->call.moment)))
        CG_STORE(stream->work.first_kernel, moment);
    cg_sighting_set(&latest->call, call->entry, call->site, moment);
    /* A stream that is being taken off the list must show either its new work or its flag. */
    if (kind != CG_WORK_COPY)
        latest->call.moment = moment;
    if (CG_UNLIKELY(!latest->is_listed))
        cg_work_list(stream, kind);
    if (kind == CG_WORK_KERNEL)
        cg_kernels_add(moment);
    if (kind == CG_WORK_HOST_WRITE)
        CG_STORE(cg_kernel_marks.latest_host_write, moment);
    if (kind == CG_WORK_GATE)
        CG_STORE(cg_kernel_marks.latest_gate, moment);
    if (kind == CG_WORK_GATE && stream->is_blocking)
        CG_STORE(stream->context->latest_blocking_gate, moment);
}

void cg_work_writes_host(const struct cg_call *call, uint64_t moment, uintptr_t start,
                         size_t bytes);
/* The stream's record is about to be reused, so its context takes on its unfinished work. */
void cg_work_hand_over(const struct cg_stream *stream);

/* The moment 0 stands for no work. */
static inline bool cg_work_is_pending(const struct cg_stream *stream, uint64_t moment) {
    return moment && !cg_order_is_complete(stream, moment);
}

static inline bool cg_work_is_unfinished(const struct cg_stream *stream, enum cg_work kind) {
    return stream && cg_work_is_pending(stream, stream->work.latest[kind].call.moment);
}

/* The next stream with unfinished work of the kind; the first for NULL. */
struct cg_stream *cg_work_next_unfinished(enum cg_work kind, const struct cg_stream *previous);

uint64_t cg_kernels_settle(void);

/* Every launch up to this moment is known to be complete. */
static inline uint64_t cg_kernels_done_through(void) {
    uint64_t through = cg_kernel_marks.done_through;
    return through >= cg_kernel_marks.latest ||
                   cg_work_is_unfinished(cg_kernel_marks.laggard, CG_WORK_KERNEL)
               ? through
               : cg_kernels_settle();
}

static inline bool cg_kernels_are_idle(void) {
    return cg_kernels_done_through() >= cg_kernel_marks.latest;
}

/* Takes an earlier value of cg_kernels_done_through. A launch call in progress counts. */
bool cg_kernels_may_have_run_since(uint64_t done_through);

/* After the host has learnt of completed work. A gate in it may have waited for any other. */
static inline void cg_work_after_wait(void) {
    uint64_t gate = cg_kernel_marks.latest_gate;
    if (gate == cg_kernel_marks.passed_gate || cg_work_next_unfinished(CG_WORK_GATE, NULL))
        return;
    cg_order_host_may_know(cg_moment_now());
    CG_STORE(cg_kernel_marks.passed_gate, gate);
}

enum {
    CG_LARGEST_POLLED = 64 /* bytes that the host may be watching, to see work end */
};

/* Whether the host may know of that work's end by a way that the order does not show. */
bool cg_work_may_be_known_done(uint64_t moment);

/* Whether work queued now would be behind a gate, or a kernel, that is not known to be passed. */
bool cg_work_is_gated(const struct cg_stream *stream);
bool cg_work_is_behind_kernel(const struct cg_stream *stream);
/* Whether unfinished work of any stream may write into the range. */
bool cg_work_may_write(uintptr_t start, size_t bytes);
bool cg_work_is_unfinished_beside(const struct cg_context *context, enum cg_work kind);
