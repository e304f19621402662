#include "hooks/cuda/side_stream.h"

#include "base/map.h"
#include "base/options.h"
#include "hooks/cuda/stream.h"
#include "memory/guard.h"
#include "model/padding.h"
#include "os/os.h"
#include "report/summary.h"
#include <string.h>

/* Hardware queues are shared, so ours may be stuck behind work that waits for this very thread. */
enum {
    WRITE_PATIENCE_US = 200,
    READ_PATIENCE_US = 100000,
    MARKERS = 4096,
    MARKER_TRIES = 64,
    TRAYS = 8,
    TRAY_BYTES = 32 * 1024
};

/* In pinned memory. Threads share it without a lock. */
struct side {
    CUstream stream;
    atomic_bool is_stuck;
    _Atomic size_t next_marker, next_snapshot;
    _Atomic uint32_t tickets[MARKERS]; /* the last given out for each marker */
    _Atomic uint32_t markers[MARKERS];
    uint32_t trial_marker;
    _Alignas(uint64_t) char pattern[CG_CUDA_GUARD_BYTES + sizeof(uint64_t)];
    char guards[CG_PLACE_AHEAD + 1][CG_CUDA_GUARD_BYTES + sizeof(uint64_t)];
    atomic_bool is_tray_taken[TRAYS];
    _Alignas(64) char trays[TRAYS][TRAY_BYTES];             /* where reads land */
    char snapshots[][CG_SNAPSHOT_BYTES + sizeof(uint64_t)]; /* only with exact=1 */
};

struct context {
    struct cg_map_node node;
    struct side *_Atomic side;
};

static struct cg_map contexts;

bool cg_visit_begin(struct cg_visit *visit, CUcontext context) {
    cg_locks_require_above(CG_RANK_OUTPUT);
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

static struct side *make_side(void) {
    CUstream stream = NULL;
    struct side *side = NULL;
    size_t bytes = sizeof *side + (cg_options.exact ? CG_SNAPSHOTS * sizeof side->snapshots[0] : 0);
    if (cg_cuda.allocate_pinned((void **)&side, bytes, CU_MEMHOSTALLOC_PORTABLE) != CUDA_SUCCESS)
        return NULL;
    if (cg_cuda.create_stream(&stream, CU_STREAM_NON_BLOCKING) != CUDA_SUCCESS) {
        cg_cuda.free_pinned(side);
        return NULL;
    }
    memset(side, 0, offsetof(struct side, trays));
    side->stream = stream;
    cg_guard_fill((uintptr_t)side->pattern, sizeof side->pattern);
    /* Whatever the driver sets up for a first marker must not delay the host while a race is on. */
    cg_cuda.write_value(stream, (uintptr_t)&side->trial_marker, 1, 0);
    return side;
}

/* Of threads that race to make it one wins. The others' end with the context: a free would wait. */
static struct side *side_of(CUcontext handle) {
    if (!handle || cg_run.has_compute_sanitizer) /* it would call our memory a leak */
        return NULL;
    struct context *context =
        cg_map_obtain(&contexts, (uintptr_t)handle, sizeof *context, NULL, NULL);
    struct cg_visit visit;
    if (context && !context->side && cg_visit_begin(&visit, handle)) {
        struct side *none = NULL;
        atomic_compare_exchange_strong(&context->side, &none, make_side());
        cg_visit_end(&visit);
    }
    return context ? context->side : NULL;
}

void cg_side_streams_note_context(CUcontext context) {
    side_of(context);
}

void cg_side_streams_forget(CUcontext context) {
    cg_map_remove(&contexts, (uintptr_t)context);
}

/* Returns the context's side, with the context current until cg_visit_end; or NULL. */
static struct side *enter(struct cg_visit *visit, CUcontext context) {
    struct side *side = side_of(context);
    return side && cg_visit_begin(visit, context) ? side : NULL;
}

static CUresult poll(const struct side *side, unsigned patience_us) {
    uint64_t deadline = cg_now_ns() + patience_us * 1000ULL;
    CUresult state = CUDA_SUCCESS;
    while ((state = cg_cuda.query_stream(side->stream)) == CUDA_ERROR_NOT_READY &&
           cg_now_ns() < deadline) {
    }
    return state;
}

bool cg_side_stream_write_guard(void *context, uintptr_t start, size_t bytes) {
    struct cg_visit visit;
    struct side *side = enter(&visit, context);
    if (!side)
        return false;
    CUresult error =
        cg_cuda.upload(start, side->pattern + start % sizeof(uint64_t), bytes, side->stream);
    if (!error)
        poll(side, WRITE_PATIENCE_US); /* if it is late, a later read still follows it */
    cg_visit_end(&visit);
    return !error;
}

/* A read that is given up may land later, but before the tray's next one: they share a stream. */
static CUresult read_piece(struct side *side, uintptr_t start, size_t bytes, void *contents) {
    size_t tray = 0;
    while (atomic_exchange(&side->is_tray_taken[tray % TRAYS], true))
        if (++tray % TRAYS == 0)
            cg_sleep_us(1);
    tray %= TRAYS;
    CUresult error = side->is_stuck ? cg_cuda.query_stream(side->stream) : CUDA_SUCCESS;
    if (!error)
        error = cg_cuda.download(side->trays[tray], start, bytes, side->stream);
    if (!error)
        error = poll(side, READ_PATIENCE_US);
    if (!error)
        memcpy(contents, side->trays[tray], bytes);
    side->is_stuck = error == CUDA_ERROR_NOT_READY;
    side->is_tray_taken[tray] = false;
    return error;
}

int cg_side_stream_read(void *context, uintptr_t start, size_t bytes, void *contents) {
    struct cg_visit visit;
    struct side *side = enter(&visit, context);
    if (!side)
        return -1;
    CUresult error = CUDA_SUCCESS;
    for (size_t at = 0; at < bytes && !error; at += TRAY_BYTES)
        error = read_piece(side, start + at, cg_min(bytes - at, TRAY_BYTES), (char *)contents + at);
    cg_visit_end(&visit);
    return cg_error_seen((int)error);
}

void cg_side_stream_fill(CUcontext context, uintptr_t start, size_t bytes) {
    struct cg_visit visit;
    struct side *side = enter(&visit, context);
    if (!side)
        return;
    if (cg_cuda.fill(start, CG_NAN_BYTE, bytes, side->stream) == CUDA_SUCCESS)
        cg_cuda.wait_for_stream(side->stream);
    cg_visit_end(&visit);
}

static struct side *side_behind(const struct cg_call *call) {
    return side_of((CUcontext)call->stream->context->node.key);
}

/* A slot is reused only after its last ticket has landed, so that its value never goes back. */
struct cg_marker cg_side_stream_mark(const struct cg_call *call) {
    struct side *side = side_behind(call);
    for (int tries = 0; side && tries < MARKER_TRIES; tries++) {
        size_t index = side->next_marker++ % MARKERS;
        uint32_t landed = side->markers[index];
        const struct cg_marker marker = {&side->markers[index], landed + 1};
        if (!atomic_compare_exchange_strong(&side->tickets[index], &landed, marker.ticket))
            continue;
        if (!cg_cuda.write_value(call->stream_handle, (uintptr_t)marker.slot, marker.ticket, 0))
            return marker;
        side->markers[index] = marker.ticket;
        break;
    }
    return (struct cg_marker){0};
}

const char *cg_side_stream_snapshot(const struct cg_call *call, uintptr_t start) {
    struct side *side = side_behind(call);
    if (!side)
        return NULL;
    char *contents =
        side->snapshots[side->next_snapshot++ % CG_SNAPSHOTS] + start % sizeof(uint64_t);
    return cg_cuda.download(contents, start, CG_SNAPSHOT_BYTES, call->stream_handle) ? NULL
                                                                                     : contents;
}

bool cg_side_stream_queue_guard_write(const struct cg_call *call, uintptr_t start) {
    struct side *side = side_behind(call);
    return side && !cg_cuda.upload(start, side->pattern + start % sizeof(uint64_t),
                                   CG_CUDA_GUARD_BYTES, call->stream_handle);
}

const char *cg_side_stream_queue_guard_read(const struct cg_call *call, uintptr_t start,
                                            size_t bytes, size_t place) {
    struct side *side = side_behind(call);
    if (!side)
        return NULL;
    char *contents = side->guards[place] + start % sizeof(uint64_t);
    return cg_cuda.download(contents, start, bytes, call->stream_handle) ? NULL : contents;
}
