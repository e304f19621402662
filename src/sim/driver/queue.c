#include "sim/driver/queue.h"
#include "sim/driver/block.h"
#include "sim/driver/context.h"
#include "sim/driver/engine.h"
#include "sim/driver/host.h"
#include "sim/driver/transfer.h"
#include "sim/simulator.h"

enum {
    STREAM_DEPTH = 1024,
    TOTAL_DEPTH = 8192,
    POLL_PATIENCE_MS = 50
};

struct cg_sim_queued {
    struct cg_sim_queued *next;
    struct cg_sim_work work;
    struct cg_sim_host_job job;
    uint64_t queued_us;
    bool is_marker; /* the write of a value, right behind a copy: it lands with that copy */
};

/* The streams that hold work. A finished one is replaced by the last, so a walk from the end
 * misses none, even if the list changes under it. */
static struct cg_sim_list busy;
static size_t total_queued;
static bool met_value_wait;
static _Thread_local bool observing;

void cuguard_simulator_observe(int on) {
    observing = on;
}

static CUstream previous_busy(size_t *index) {
    if (*index > busy.count)
        *index = busy.count;
    return *index ? busy.items[--*index] : NULL;
}

#define FOR_EACH_BUSY(stream)                                                                      \
    size_t stream##_index = SIZE_MAX;                                                              \
    for (CUstream stream; (stream = previous_busy(&stream##_index));)

CUstream cg_sim_queue_create(CUcontext context, unsigned flags) {
    CUstream stream = cg_sim_new(sizeof *stream);
    *stream = (struct CUstream_st){.tag = CG_SIM_TAG_STREAM,
                                   .flags = flags,
                                   .context = context,
                                   .id = cg_sim_new_id(),
                                   .context_id = context->id,
                                   .references = 1};
    return stream;
}

void cg_sim_queue_release(CUstream stream) {
    if (stream && --stream->references == 0)
        cg_sim_delete(stream);
}

static struct cg_sim_mark end_of(CUstream stream) {
    return (struct cg_sim_mark){stream, stream->submitted};
}

static bool is_past(struct cg_sim_mark mark) {
    return !mark.stream || mark.stream->completed >= mark.count;
}

static void append(CUstream stream, const struct cg_sim_work *work) {
    struct cg_sim_queued *queued = cg_sim_new(sizeof *queued);
    queued->work = *work;
    queued->queued_us = cg_sim_engine_start();
    queued->is_marker =
        work->kind == CG_SIM_WORK_VALUE && !work->value.is_wait && stream->ends_in_copy;
    stream->ends_in_copy = work->kind == CG_SIM_WORK_COPY || queued->is_marker;
    if (stream->head) {
        stream->tail->next = queued;
    } else {
        stream->head = queued;
        stream->references++;
        stream->busy_index = busy.count;
        cg_sim_list_add(&busy, stream);
    }
    stream->tail = queued;
    stream->submitted++;
    total_queued++;
    if (cg_sim_is_blocking(stream) && stream != stream->context->legacy)
        stream->context->has_unjoined_work = true;
}

static void append_wait(CUstream stream, struct cg_sim_mark mark) {
    if (is_past(mark) || mark.stream == stream)
        return;
    mark.stream->references++;
    append(stream, &(struct cg_sim_work){.kind = CG_SIM_WORK_WAIT_MARK, .mark = mark});
}

/* The caller holds a reference of its own. */
static void retire(CUstream stream) {
    struct cg_sim_queued *queued = stream->head;
    if (queued->work.kind == CG_SIM_WORK_WAIT_MARK)
        cg_sim_queue_release(queued->work.mark.stream);
    if (queued->work.kind == CG_SIM_WORK_COPY)
        cg_sim_copy_unstage(&queued->work.copy);
    stream->head = queued->next;
    stream->completed++;
    total_queued--;
    cg_sim_delete(queued);
    if (!stream->head) {
        CUstream last = busy.items[--busy.count];
        busy.items[stream->busy_index] = last;
        last->busy_index = stream->busy_index;
        stream->references--;
    }
}

/* Runs the first unit of a stream; false if it cannot complete yet. */
static bool execute(CUstream stream) {
    struct cg_sim_queued *queued = stream->head;
    const struct cg_sim_work *work = &queued->work;
    if (queued->job.work)
        return queued->job.done;
    if (work->kind == CG_SIM_WORK_RELEASE) {
        struct cg_sim_block *block = cg_sim_block_at(work->release.start);
        if (block && block->id == work->release.id)
            cg_sim_block_destroy(block);
    }
    if (stream->context_id != stream->context->id ||
        (cg_sim_fault && work->kind != CG_SIM_WORK_CALLBACK))
        return true;
    switch (work->kind) {
    case CG_SIM_WORK_COPY:
        cg_sim_copy_run(&work->copy);
        return true;
    case CG_SIM_WORK_MEMSET:
        cg_sim_memset_run(&work->memset);
        return true;
    case CG_SIM_WORK_KERNEL:
        cg_sim_effect_run(&work->launch.effect);
        return true;
    case CG_SIM_WORK_VALUE:
        if (cg_sim_value_run(&work->value))
            return true;
        met_value_wait = true;
        return false;
    case CG_SIM_WORK_HOST:
    case CG_SIM_WORK_CALLBACK:
        cg_sim_host_start(&queued->job, work);
        return false;
    default:
        return true;
    }
}

/* Goes as far towards a mark as it can with the lock held. Unless `running`, it only retires what
 * is already over. Waits point back in time, so the recursion visits no stream twice. */
static bool advance(struct cg_sim_mark mark, bool running) {
    if (is_past(mark))
        return true;
    CUstream stream = mark.stream;
    bool moving = true;
    stream->references++;
    while (moving && stream->head && (!is_past(mark) || (running && stream->head->is_marker))) {
        const struct cg_sim_queued *queued = stream->head;
        if (queued->work.kind == CG_SIM_WORK_WAIT_MARK)
            moving = advance(queued->work.mark, running);
        else
            moving = running ? execute(stream) : queued->job.done;
        if (moving)
            retire(stream);
    }
    cg_sim_queue_release(stream);
    return moving;
}

/* A wait for a value does not say which stream will write it, so the others take steps in turn. */
static bool pursue(struct cg_sim_mark mark) {
    for (;;) {
        met_value_wait = false;
        if (advance(mark, true))
            return true;
        if (!met_value_wait)
            return false;
        size_t before = total_queued;
        FOR_EACH_BUSY(other) {
            advance((struct cg_sim_mark){other, other->completed + 1}, true);
        }
        if (total_queued == before)
            return false;
    }
}

/* Pursues a mark through at most `sleeps` pauses for host functions and other threads. */
static bool reach(struct cg_sim_mark mark, size_t sleeps) {
    if (is_past(mark))
        return true;
    mark.stream->references++;
    bool reached;
    while (!(reached = pursue(mark)) && sleeps--)
        cg_sim_sleep(true);
    cg_sim_queue_release(mark.stream);
    return reached;
}

CUresult cg_sim_mark_wait(struct cg_sim_mark mark) {
    reach(mark, SIZE_MAX);
    return cg_sim_fault;
}

CUresult cg_sim_mark_query(struct cg_sim_mark mark) {
    bool ready = advance(mark, false);
    if (!ready && !observing) {
        if (mark.stream->polled >= mark.count)
            ready = reach(mark, POLL_PATIENCE_MS);
        else
            mark.stream->polled = mark.count;
    }
    return cg_sim_fault || ready ? cg_sim_fault : CUDA_ERROR_NOT_READY;
}

void cg_sim_queue_advance_all(void) {
    FOR_EACH_BUSY(stream) {
        advance(end_of(stream), true);
    }
}

bool cg_sim_queue_run_old(uint64_t now_us, uint64_t age_us) {
    FOR_EACH_BUSY(stream) {
        stream->references++;
        while (stream->head && now_us - stream->head->queued_us >= age_us &&
               advance((struct cg_sim_mark){stream, stream->completed + 1}, true)) {
        }
        cg_sim_queue_release(stream);
    }
    return total_queued;
}

void cg_sim_queue_abandon(CUcontext context) {
    FOR_EACH_BUSY(stream) {
        if (stream->context == context)
            advance(end_of(stream), true);
    }
}

static bool precedes_legacy(CUstream stream, CUcontext context) {
    return stream->context == context && cg_sim_is_blocking(stream);
}

/* Makes room in a stream, and adds the order that the legacy stream implies. */
static void prepare(CUstream stream) {
    CUcontext context = stream->context;
    if (stream->submitted - stream->completed >= STREAM_DEPTH)
        cg_sim_mark_wait((struct cg_sim_mark){stream, stream->submitted - STREAM_DEPTH / 2});
    if (total_queued >= TOTAL_DEPTH && !observing)
        cg_sim_queue_advance_all();
    if (context->barrier)
        append_wait(stream, end_of(context->barrier));
    if (stream != context->legacy) {
        if (cg_sim_is_blocking(stream) && context->legacy &&
            stream->legacy_seen < context->legacy->submitted) {
            stream->legacy_seen = context->legacy->submitted;
            append_wait(stream, end_of(context->legacy));
        }
    } else if (context->has_unjoined_work) {
        context->has_unjoined_work = false;
        FOR_EACH_BUSY(other) {
            if (precedes_legacy(other, context) && other->joined < other->submitted) {
                other->joined = other->submitted;
                append_wait(stream, end_of(other));
            }
        }
    }
}

void cg_sim_queue_push(CUstream stream, const struct cg_sim_work *work) {
    prepare(stream);
    append(stream, work);
    if (stream->head->is_marker) /* its copy is over */
        advance(end_of(stream), true);
}

void cg_sim_queue_push_wait(CUstream stream, struct cg_sim_mark mark) {
    if (is_past(mark))
        return;
    mark.stream->references++;
    prepare(stream);
    append_wait(stream, mark);
    cg_sim_queue_release(mark.stream);
}

void cg_sim_queue_join_all(CUstream stream) {
    FOR_EACH_BUSY(other) {
        if (other->context == stream->context)
            append_wait(stream, end_of(other));
    }
}

void cg_sim_mark_set(struct cg_sim_mark *mark, CUstream stream) {
    if (stream) {
        prepare(stream);
        stream->references++;
    }
    cg_sim_queue_release(mark->stream);
    *mark = stream ? end_of(stream) : (struct cg_sim_mark){0};
}

CUresult cg_sim_queue_wait(CUstream stream) {
    CUcontext context = stream->context;
    if (stream != context->legacy || !context->has_unjoined_work)
        return cg_sim_mark_wait(end_of(stream));
    FOR_EACH_BUSY(other) {
        if (precedes_legacy(other, context))
            cg_sim_mark_wait(end_of(other));
    }
    return cg_sim_fault;
}

CUresult cg_sim_queue_query(CUstream stream) {
    CUcontext context = stream->context;
    if (stream != context->legacy || !context->has_unjoined_work)
        return cg_sim_mark_query(end_of(stream));
    CUresult result = CUDA_SUCCESS;
    FOR_EACH_BUSY(other) {
        if (precedes_legacy(other, context) && cg_sim_mark_query(end_of(other)))
            result = CUDA_ERROR_NOT_READY;
    }
    return cg_sim_fault ? cg_sim_fault : result;
}

CUresult cg_sim_queue_finish(CUcontext context) {
    FOR_EACH_BUSY(stream) {
        if (stream->context == context)
            cg_sim_mark_wait(end_of(stream));
    }
    return cg_sim_fault;
}
