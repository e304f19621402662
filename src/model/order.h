/* What the host is known to have waited for. Each piece of queued work has a moment; waits, events
 * and the default stream's rules tell which moments of which streams are complete. Work may be
 * complete without this knowing, so "not complete" alone never proves a race. */
#pragma once

#include "base/map.h"
#include "model/cuda_block.h"

struct cg_context;
struct cg_dependency;

/* The kinds of queued work that work.h tells apart. */
enum cg_work {
    CG_WORK_KERNEL,
    CG_WORK_COPY,
    CG_WORK_HOST_WRITE, /* a copy or a memset into host memory */
    /* A gate may wait for the host, or write host memory that cuguard does not know: a host
     * function, a wait for a value, a kernel that is given host-visible memory. */
    CG_WORK_GATE,
    CG_WORK_KINDS
};

struct cg_stream_work {
    struct cg_latest_work {
        struct cg_sighting call;
        struct cg_stream *_Atomic next;
        atomic_bool is_listed;
    } latest[CG_WORK_KINDS];
    const char *_Atomic kernel; /* the latest one's name */
    struct cg_lock lock;
    struct cg_pending_write {
        uintptr_t start, end;
        uint64_t moment;
    } writes[4];
};

struct cg_stream {
    struct cg_map_node node;
    struct cg_context *_Atomic context;
    _Atomic bool is_blocking;     /* ordered against the legacy stream, or that stream itself */
    _Atomic uint64_t done_before; /* work of an earlier moment is complete */
    _Atomic uint64_t latest;      /* the moment of its newest work */
    _Atomic uint64_t legacy_seen;
    struct cg_dependency *_Atomic oldest_dependency;
    struct cg_dependency *newest_dependency;
    unsigned dependency_count;
    struct cg_stream *next_dependent, *next_to_settle, *next_capturing;
    bool is_listed, is_to_settle;
    struct cg_stream_work work;
};

struct cg_context {
    struct cg_map_node node;
    unsigned number;
    _Atomic uint64_t done_before, blocking_done_before;
    _Atomic uint64_t latest_blocking_gate;
    struct cg_stream legacy;
    struct cg_stream at_large; /* work that only a wait for the whole context covers */
    struct cg_stream *_Atomic dependents[2]; /* streams with dependencies, by is_blocking */
};

extern CG_HIDDEN _Atomic uint64_t cg_latest_moment;

/* Greater than the moment of all work queued so far. Read it before a wait begins. */
static inline uint64_t cg_moment_now(void) {
    return atomic_load_explicit(&cg_latest_moment, memory_order_relaxed) + 1;
}

/* Records are made on first use and stay readable for good. NULL only if memory ran out, and every
 * function here accepts that. */
struct cg_context *cg_context_of(void *handle);
struct cg_stream *cg_stream_per_thread(struct cg_context *context);
/* NULL for a stream that was never announced. */
struct cg_stream *cg_stream_of(void *handle);
struct cg_stream *cg_stream_created(void *handle, struct cg_context *context, bool is_blocking);
void cg_stream_destroyed(void *handle);

/* Work was queued; returns its moment. */
uint64_t cg_order_queued(struct cg_stream *stream);
void cg_order_event_recorded(void *event, struct cg_stream *stream);
void cg_order_event_forgotten(void *event);
void cg_order_stream_waits(struct cg_stream *stream, void *event);

/* An event as it stands now: recording it again does not affect a wait that has begun. */
struct cg_event_mark {
    struct cg_stream *stream;
    uint64_t before;
};

struct cg_event_mark cg_order_event_mark(void *event);

/* The host has learnt that work before that moment is complete. */
void cg_order_stream_done(struct cg_stream *stream, uint64_t before);
void cg_order_context_done(struct cg_context *context, uint64_t before);

/* Lock-free and signal-safe. */
static inline bool cg_order_is_complete(const struct cg_stream *stream, uint64_t moment) {
    const struct cg_context *context = stream ? stream->context : NULL;
    return !context || moment < stream->done_before || moment < context->done_before ||
           (stream->is_blocking && moment < context->blocking_done_before);
}
