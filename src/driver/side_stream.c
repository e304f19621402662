#include "driver/side_stream.h"

#include "base/map.h"
#include "base/os.h"
#include "check/padding.h"
#include "driver/stream.h"
#include "memory/guard.h"
#include <string.h>

/* Hardware queues are shared, so ours may be stuck behind work that waits for this very thread. */
enum {
    WRITE_PATIENCE_US = 200,
    READ_PATIENCE_US = 100000
};

struct scratch {
    char pattern[CG_CUDA_GUARD_BYTES + sizeof(uint64_t)];
    char contents[CG_CUDA_GUARD_BYTES];
};

struct side {
    struct cg_map_node node;
    struct cg_lock lock;
    CUstream stream;
    struct scratch *scratch; /* pinned */
    bool is_stuck;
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

void cg_side_streams_note_context(CUcontext context) {
    side_of(context);
}

void cg_side_streams_forget(CUcontext context) {
    context_count -= cg_map_find(&sides, (uintptr_t)context) != NULL;
    cg_map_remove(&sides, (uintptr_t)context);
}

int cg_side_streams_count(void) {
    return context_count;
}

static CUresult prepare_locked(struct side *side) {
    CUresult error =
        side->stream ? CUDA_SUCCESS : cg_cuda.create_stream(&side->stream, CU_STREAM_NON_BLOCKING);
    if (error || side->scratch)
        return error;
    error = cg_cuda.allocate_pinned((void **)&side->scratch, sizeof *side->scratch, 0);
    if (!error)
        cg_guard_fill((uintptr_t)side->scratch->pattern, sizeof side->scratch->pattern);
    return error;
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
    struct side *side = side_of(context);
    struct cg_visit visit;
    if (!side || !cg_visit_begin(&visit, context))
        return -1;
    cg_lock(&side->lock);
    CUresult error = prepare_locked(side);
    if (!error)
        error =
            contents ? read_locked(side, start, bytes, contents) : write_locked(side, start, bytes);
    cg_unlock(&side->lock);
    cg_visit_end(&visit);
    return (int)error;
}

bool cg_side_stream_write_guard(void *context, uintptr_t start, size_t bytes) {
    return transfer_guard(context, start, bytes, NULL) == 0;
}

int cg_side_stream_read_guard(void *context, uintptr_t start, size_t bytes, void *contents) {
    return transfer_guard(context, start, bytes, contents);
}
