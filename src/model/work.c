#include "model/work.h"

#include "model/room.h"
#include <string.h>

/* Idle streams stay listed while they are few, so that a loop of launch and wait takes no lock. */
enum {
    IDLE_STREAMS_KEPT = 8
};

struct cg_kernel_marks cg_kernel_marks;
_Atomic size_t cg_pending_heap_buffers;

/* Changed under the lock, and read without: stream records are never freed, and one that leaves a
 * list keeps its link. */
static struct cg_stream *_Atomic lists[CG_WORK_KINDS];
static struct cg_lock lock;

void cg_work_list(struct cg_stream *stream, enum cg_work kind) {
    struct cg_latest_work *latest = &stream->work.latest[kind];
    cg_lock(&lock);
    if (!atomic_exchange(&latest->is_listed, true)) {
        latest->next = lists[kind];
        lists[kind] = stream;
    }
    cg_unlock(&lock);
}

static void unlist_idle_streams(enum cg_work kind, const struct cg_stream *end) {
    cg_lock(&lock);
    for (struct cg_stream *_Atomic *link = &lists[kind]; *link && *link != end;) {
        struct cg_latest_work *latest = &(*link)->work.latest[kind];
        latest->is_listed = false;
        if (cg_work_is_unfinished(*link, kind)) {
            latest->is_listed = true;
            link = &latest->next;
        } else {
            *link = latest->next;
        }
    }
    cg_unlock(&lock);
}

struct cg_stream *cg_work_next_unfinished(enum cg_work kind, const struct cg_stream *previous) {
    struct cg_stream *stream = previous ? previous->work.latest[kind].next : lists[kind];
    size_t idle = 0;
    for (; stream && !cg_work_is_unfinished(stream, kind); stream = stream->work.latest[kind].next)
        idle++;
    if (idle > IDLE_STREAMS_KEPT)
        unlist_idle_streams(kind, stream);
    return stream;
}

void cg_work_hand_over(const struct cg_stream *stream) {
    struct cg_stream *heir = &stream->context->at_large;
    const struct cg_sighting *launch = &stream->work.latest[CG_WORK_KERNEL].call;
    if (!cg_work_is_unfinished(stream, CG_WORK_KERNEL))
        return;
    cg_sighting_set(&heir->work.latest[CG_WORK_KERNEL].call, launch->entry, launch->site,
                    cg_latest_moment);
    cg_work_list(heir, CG_WORK_KERNEL);
}

uint64_t cg_kernels_settle(void) {
    uint64_t latest = cg_kernel_marks.latest;
    struct cg_stream *laggard = cg_work_next_unfinished(CG_WORK_KERNEL, NULL);
    if (laggard)
        CG_STORE(cg_kernel_marks.laggard, laggard);
    else
        CG_STORE(cg_kernel_marks.done_through, latest);
    return cg_kernel_marks.done_through;
}

static bool other_thread_is_in(const char *part_of_name) {
    for (struct cg_thread *thread = cg_threads(); thread; thread = thread->next) {
        const struct cg_history *history = thread->storage[CG_SLOT_CALLS];
        const struct cg_past_call *call = history ? history->in_progress : NULL;
        const char *entry = call && thread != cg_this_thread ? call->entry : NULL;
        if (entry && strstr(entry, part_of_name))
            return true;
    }
    return false;
}

/* A kernel may run before its launch call has returned, and so before it has a moment. */
bool cg_kernels_may_have_run_since(uint64_t done_through) {
    return other_thread_is_in("Launch") || cg_kernel_marks.latest > done_through;
}

bool cg_work_may_be_known_done(uint64_t moment) {
    return other_thread_is_in("") || cg_kernel_marks.latest_gate != cg_kernel_marks.passed_gate ||
           moment < cg_order_maybe_done_before;
}

static size_t growth(const struct cg_pending_write *write, uintptr_t start, uintptr_t end) {
    return cg_max(write->end, end) - cg_min(write->start, start) - (write->end - write->start);
}

/* With no room left, the nearest range grows: that may hide a race, and never invents one. */
void cg_work_writes_host(const struct cg_call *call, uint64_t moment, uintptr_t start,
                         size_t bytes) {
    if (!call->stream)
        return;
    struct cg_stream_work *work = &call->stream->work;
    uintptr_t end = start + bytes;
    cg_lock(&work->lock);
    struct cg_pending_write *place = work->writes;
    for (struct cg_pending_write *write = place; write < work->writes + CG_COUNT(work->writes);
         write++) {
        if (!cg_work_is_pending(call->stream, write->moment))
            *write = (struct cg_pending_write){start, end, 0};
        if (growth(write, start, end) < growth(place, start, end))
            place = write;
        if (!growth(place, start, end))
            break;
    }
    *place = (struct cg_pending_write){cg_min(place->start, start), cg_max(place->end, end),
                                       cg_max(place->moment, moment)};
    cg_unlock(&work->lock);
    cg_work_queued(call, call->stream, CG_WORK_HOST_WRITE, moment);
}

bool cg_work_may_write(uintptr_t start, size_t bytes) {
    bool may_write = false;
    for (struct cg_stream *stream = NULL;
         !may_write && (stream = cg_work_next_unfinished(CG_WORK_HOST_WRITE, stream));) {
        struct cg_stream_work *work = &stream->work;
        cg_lock(&work->lock);
        for (const struct cg_pending_write *write = work->writes;
             write < work->writes + CG_COUNT(work->writes); write++)
            may_write |= write->start < start + bytes && start < write->end &&
                         cg_work_is_pending(stream, write->moment);
        cg_unlock(&work->lock);
    }
    return may_write;
}

static bool follows_legacy(const struct cg_stream *stream) {
    const struct cg_stream *legacy = &stream->context->legacy;
    return stream == legacy || (stream->is_blocking && cg_work_is_pending(legacy, legacy->latest));
}

bool cg_work_is_gated(const struct cg_stream *stream) {
    const struct cg_context *context = stream->context;
    return cg_work_is_unfinished(stream, CG_WORK_GATE) ||
           cg_work_is_unfinished(&context->at_large, CG_WORK_GATE) ||
           (follows_legacy(stream) &&
            cg_work_is_pending(&context->legacy, context->latest_blocking_gate));
}

bool cg_work_is_behind_kernel(const struct cg_stream *stream) {
    return cg_work_is_unfinished(stream, CG_WORK_KERNEL) ||
           ((stream->oldest_dependency || follows_legacy(stream)) && !cg_kernels_are_idle());
}

bool cg_work_is_unfinished_beside(const struct cg_context *context, enum cg_work kind) {
    for (const struct cg_stream *stream = NULL; (stream = cg_work_next_unfinished(kind, stream));)
        if (stream->context != context)
            return true;
    return false;
}
