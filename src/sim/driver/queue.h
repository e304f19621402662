/* Streams as queues. Work runs when something needs it to have run, or when it is old (engine.h).
 * The functions that wait give up the lock meanwhile, and return the sticky error. */
#pragma once
#include "sim/driver/store.h"
#include "sim/driver/work.h"

struct CUstream_st {
    enum cg_sim_tag tag;
    unsigned flags;
    int priority;
    CUcontext context;
    uint64_t id, context_id;
    size_t references, busy_index;
    struct cg_sim_queued *head, *tail;
    uint64_t submitted, completed;
    uint64_t polled;      /* the furthest count that a query was told is not ready */
    uint64_t legacy_seen; /* how much of the legacy stream this one follows */
    uint64_t joined;      /* how much of this one the legacy stream follows */
    bool ends_in_copy;    /* but for writes of values */
    struct cg_sim_release last_release;
    struct cg_sim_capture *capture;
    struct cg_sim_list frontier; /* while capturing: the nodes that the next one depends on */
};

static inline bool cg_sim_is_blocking(CUstream stream) {
    return !(stream->flags & CU_STREAM_NON_BLOCKING);
}

/* A queue lives until it is released, empty and named by no mark. */
CUstream cg_sim_queue_create(CUcontext context, unsigned flags);
void cg_sim_queue_release(CUstream stream);

/* Both may wait, when the queue is full. */
void cg_sim_queue_push(CUstream stream, const struct cg_sim_work *work);
void cg_sim_queue_push_wait(CUstream stream, struct cg_sim_mark mark);

/* Makes a stream wait for all that its context has queued. */
void cg_sim_queue_join_all(CUstream stream);

/* Moves a mark to the present end of a stream; NULL clears it. */
void cg_sim_mark_set(struct cg_sim_mark *mark, CUstream stream);
CUresult cg_sim_mark_wait(struct cg_sim_mark mark);
/* The first query says not ready; the next does the work. */
CUresult cg_sim_mark_query(struct cg_sim_mark mark);

/* On the legacy stream, these cover the blocking streams too. */
CUresult cg_sim_queue_wait(CUstream stream);
CUresult cg_sim_queue_query(CUstream stream);

CUresult cg_sim_queue_finish(CUcontext context);
/* Runs all that can run without waiting. */
void cg_sim_queue_advance_all(void);
/* The same, for work of that age or more. False if no work is left. */
bool cg_sim_queue_run_old(uint64_t now_us, uint64_t age_us);
/* Drops the work of a context that has just ended. */
void cg_sim_queue_abandon(CUcontext context);
