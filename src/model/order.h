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
    const char *_Atomic kernel;    /* the latest one's name */
    _Atomic uint64_t first_kernel; /* no earlier one is unfinished */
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
    _Atomic uint64_t latest_instant, latest_before_instants;
    atomic_bool is_unseen; /* it was made by a route that cuguard does not know */
    struct cg_dependency *_Atomic oldest_dependency;
    struct cg_dependency *newest_dependency;
    unsigned dependency_count;
    struct cg_stream *next_dependent, *next_to_settle, *next_capturing;
    bool is_listed, is_to_settle;
    bool captures_into_graph; /* its latest capture fills a graph that the program gave */
    struct cg_stream_work work;

    void *_Atomic handle;    /* NULL once it is destroyed, and for the default streams */
    _Atomic int queries;     /* of cuguard's own, in progress */
    _Atomic unsigned thread; /* for a per-thread stream, 1 + that thread's number */
    _Atomic cg_site created;
    struct {
        uint64_t number, before;
    } search; /* the latest that came here, and how far */
};

struct cg_context {
    struct cg_map_node node;
    unsigned number;
    _Atomic uint64_t done_before, blocking_done_before;
    _Atomic uint64_t latest_blocking_gate;
    _Atomic uint64_t latest_beside_legacy; /* in any other blocking stream */
    struct cg_stream legacy;
    struct cg_stream at_large; /* work that only a wait for the whole context covers */
    struct cg_stream *_Atomic dependents[2]; /* streams with dependencies, by is_blocking */
};

extern CG_HIDDEN _Atomic uint64_t cg_latest_moment;
/* Whether there has been any but one context's legacy stream. */
extern CG_HIDDEN atomic_bool cg_order_has_streams;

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
/* The same for what takes no time, such as the record of an event. */
uint64_t cg_order_queued_instant(struct cg_stream *stream);
void cg_order_event_recorded(void *event, struct cg_stream *stream);
void cg_order_event_forgotten(void *event);

/* An event as it stands now: recording it again does not affect a wait that has begun. */
struct cg_event_mark {
    struct cg_stream *stream;
    uint64_t before;
};

struct cg_event_mark cg_order_event_mark(void *event);
void cg_order_stream_waits(struct cg_stream *stream, struct cg_event_mark mark);

/* The host has learnt that work before that moment is complete. */
void cg_order_stream_done(struct cg_stream *stream, uint64_t before);
void cg_order_context_done(struct cg_context *context, uint64_t before);

enum cg_precedence {
    CG_MAY_PRECEDE, /* something that cuguard dropped or did not see may order them */
    CG_PRECEDES,
    CG_UNORDERED
};

#define CG_NEW_WORK (UINT64_MAX - 1)

/* Whether streams and events put work that is not known to be complete ahead of other work, or of
 * what would be queued now. Gates are for work.h to tell. */
enum cg_precedence cg_order_precedes(const struct cg_stream *stream, uint64_t moment,
                                     struct cg_stream *later_stream, uint64_t later_moment);
/* Work before that moment may precede anything. */
void cg_order_lose_track(uint64_t before);
/* The host may have learnt that work before that moment is complete. */
void cg_order_host_may_know(uint64_t before);
extern CG_HIDDEN _Atomic uint64_t cg_order_maybe_done_before;
/* Whether a query of the stream would be one of that work. */
bool cg_order_is_last_work(const struct cg_stream *stream, uint64_t moment);

/* Lock-free and signal-safe. */
static inline bool cg_order_is_complete(const struct cg_stream *stream, uint64_t moment) {
    const struct cg_context *context = stream ? stream->context : NULL;
    return !context || moment < stream->done_before || moment < context->done_before ||
           (stream->is_blocking && moment < context->blocking_done_before);
}
