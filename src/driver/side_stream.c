#include "driver/side_stream.h"

#include "base/map.h"
#include "base/options.h"
#include "base/os.h"
#include "check/padding.h"
#include "driver/stream.h"
#include "memory/guard.h"
#include "report/summary.h"
#include <string.h>

/* Hardware queues are shared, so ours may be stuck behind work that waits for this very thread. */
enum {
    WRITE_PATIENCE_US = 200,
    READ_PATIENCE_US = 100000,
    MARKERS = 4096,
    MARKER_TRIES = 64
};

struct scratch {
    char pattern[CG_CUDA_GUARD_BYTES + sizeof(uint64_t)];
    char contents[CG_CUDA_GUARD_BYTES];
    _Atomic uint32_t markers[MARKERS];
    uint32_t trial_marker;
    char snapshots[][CG_SNAPSHOT_BYTES + sizeof(uint64_t)]; /* only with exact=1 */
};

struct side {
    struct cg_map_node node;
    struct cg_lock lock;
    CUstream stream;
    struct scratch *scratch; /* pinned */
    bool is_stuck;
    uint32_t *tickets; /* the last given out for each marker */
    size_t next_marker, next_snapshot;
};

static struct cg_map sides;
static _Atomic int context_count;

bool cg_visit_begin(struct cg_visit *visit, CUcontext context) {
    visit->has_pushed = cg_current_context() != context;
    if (visit->has_pushed && cg_cuda.push_context(context) != CUDA_SUCCESS)
        return false;
    visit->mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    cg_cuda.exchange_capture_mode(&visit->mode);
    return true;
}

void cg_visit_end(struct cg_visit *visit) {
    CUcontext popped = NULL;
    cg_cuda.exchange_capture_mode(&visit->mode);
    if (visit->has_pushed)
        cg_cuda.pop_context(&popped);
}

static void count_context(void *record, void *unused) {
    (void)record;
    (void)unused;
    context_count++;
}

static struct side *side_of(CUcontext context) {
    return context
               ? cg_map_obtain(&sides, (uintptr_t)context, sizeof(struct side), count_context, NULL)
               : NULL;
}

void cg_side_streams_forget(CUcontext context) {
    struct side *side = cg_map_find(&sides, (uintptr_t)context);
    if (!side)
        return;
    context_count--;
    if (side->tickets)
        cg_pages_unmap(side->tickets, MARKERS * sizeof *side->tickets);
    cg_map_remove(&sides, (uintptr_t)context);
}

int cg_side_streams_count(void) {
    return context_count;
}

static CUresult prepare_locked(struct side *side) {
    if (cg_run.has_compute_sanitizer)
        return CUDA_ERROR_NOT_SUPPORTED; /* it would call our memory a leak */
    CUresult error =
        side->stream ? CUDA_SUCCESS : cg_cuda.create_stream(&side->stream, CU_STREAM_NON_BLOCKING);
    if (error || side->scratch)
        return error;
    size_t bytes = sizeof *side->scratch +
                   (cg_options.exact ? CG_SNAPSHOTS * sizeof side->scratch->snapshots[0] : 0);
    error = cg_cuda.allocate_pinned((void **)&side->scratch, bytes, CU_MEMHOSTALLOC_PORTABLE);
    if (error)
        return error;
    memset(side->scratch, 0, sizeof *side->scratch);
    cg_guard_fill((uintptr_t)side->scratch->pattern, sizeof side->scratch->pattern);
    side->tickets = cg_pages_map(MARKERS * sizeof *side->tickets);
    /* Whatever the driver sets up for a first marker must not delay the host while a race is on. */
    cg_cuda.write_value(side->stream, (uintptr_t)&side->scratch->trial_marker, 1, 0);
    return CUDA_SUCCESS;
}

/* Returns the context's record, locked, ready and current; or NULL. */
static struct side *enter(struct cg_visit *visit, CUcontext context) {
    struct side *side = side_of(context);
    if (!side || !cg_visit_begin(visit, context))
        return NULL;
    cg_lock(&side->lock);
    if (prepare_locked(side) == CUDA_SUCCESS)
        return side;
    cg_unlock(&side->lock);
    cg_visit_end(visit);
    return NULL;
}

static void leave(struct cg_visit *visit, struct side *side) {
    cg_unlock(&side->lock);
    cg_visit_end(visit);
}

void cg_side_streams_note_context(CUcontext context) {
    const struct side *known = side_of(context);
    struct cg_visit visit;
    struct side *side = known && !known->scratch ? enter(&visit, context) : NULL;
    if (side)
        leave(&visit, side);
}

static CUresult poll_locked(struct side *side, unsigned patience_us) {
    uint64_t deadline = cg_now_ns() + patience_us * 1000ULL;
    CUresult state = CUDA_SUCCESS;
    while ((state = cg_cuda.query_stream(side->stream)) == CUDA_ERROR_NOT_READY &&
           cg_now_ns() < deadline) {
    }
    return state;
}

static CUresult write_locked(struct side *side, uintptr_t start, size_t bytes) {
    CUresult error = cg_cuda.upload(start, side->scratch->pattern + start % sizeof(uint64_t), bytes,
                                    side->stream);
    if (!error)
        poll_locked(side, WRITE_PATIENCE_US); /* if it is late, a later read still follows it */
    return error;
}

static CUresult read_locked(struct side *side, uintptr_t start, size_t bytes, void *contents) {
    CUresult error = side->is_stuck ? cg_cuda.query_stream(side->stream) : CUDA_SUCCESS;
    if (!error)
        error = cg_cuda.download(side->scratch->contents, start, bytes, side->stream);
    if (!error)
        error = poll_locked(side, READ_PATIENCE_US);
    if (!error)
        memcpy(contents, side->scratch->contents, bytes);
    side->is_stuck = error == CUDA_ERROR_NOT_READY;
    return error;
}

/* Writes the guard if `contents` is NULL. */
static int transfer_guard(CUcontext context, uintptr_t start, size_t bytes, void *contents) {
    struct cg_visit visit;
    struct side *side = enter(&visit, context);
    if (!side)
        return -1;
    CUresult error =
        contents ? read_locked(side, start, bytes, contents) : write_locked(side, start, bytes);
    leave(&visit, side);
    return (int)error;
}

bool cg_side_stream_write_guard(void *context, uintptr_t start, size_t bytes) {
    return transfer_guard(context, start, bytes, NULL) == 0;
}

int cg_side_stream_read_guard(void *context, uintptr_t start, size_t bytes, void *contents) {
    return transfer_guard(context, start, bytes, contents);
}

void cg_side_stream_fill(CUcontext context, uintptr_t start, size_t bytes) {
    struct cg_visit visit;
    struct side *side = enter(&visit, context);
    if (!side)
        return;
    if (cg_cuda.fill(start, CG_NAN_BYTE, bytes, side->stream) == CUDA_SUCCESS)
        cg_cuda.wait_for_stream(side->stream);
    leave(&visit, side);
}

static struct side *side_behind(struct cg_queue queue) {
    CUcontext context = (CUcontext)queue.stream->context->node.key;
    cg_side_streams_note_context(context);
    struct side *side = side_of(context);
    return side && side->tickets ? side : NULL;
}

/* A slot is reused only after its last ticket has landed, so that its value never goes back. */
struct cg_marker cg_side_stream_mark(struct cg_queue queue) {
    struct side *side = side_behind(queue);
    struct cg_marker marker = {0};
    if (!side)
        return marker;
    size_t index = 0;
    cg_lock(&side->lock);
    for (int tries = 0; tries < MARKER_TRIES && !marker.slot; tries++) {
        index = side->next_marker++ % MARKERS;
        if (side->scratch->markers[index] == side->tickets[index])
            marker = (struct cg_marker){&side->scratch->markers[index], ++side->tickets[index]};
    }
    cg_unlock(&side->lock);
    if (!marker.slot ||
        cg_cuda.write_value(queue.handle, (uintptr_t)marker.slot, marker.ticket, 0) == CUDA_SUCCESS)
        return marker;
    side->scratch->markers[index] = marker.ticket;
    return (struct cg_marker){0};
}

const char *cg_side_stream_snapshot(struct cg_queue queue, uintptr_t start) {
    struct side *side = side_behind(queue);
    if (!side)
        return NULL;
    cg_lock(&side->lock);
    char *contents =
        side->scratch->snapshots[side->next_snapshot++ % CG_SNAPSHOTS] + start % sizeof(uint64_t);
    cg_unlock(&side->lock);
    return cg_cuda.download(contents, start, CG_SNAPSHOT_BYTES, queue.handle) == CUDA_SUCCESS
               ? contents
               : NULL;
}
