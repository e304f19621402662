#include "check/guards/pool_guards.h"

#include "check/guards/cuda_guards.h"
#include "check/guards/damage.h"
#include "memory/guard.h"
#include "model/padding.h"
#include "model/sample.h"
#include "model/services.h"
#include "os/os.h"

/* Each has the place of the same index to land in. A read that is given up keeps its place, since
 * it may still land. */
static struct read {
    _Atomic enum {
        UNUSED,
        TAKEN,
        QUEUED
    } state;
    struct cg_marker marker;
    const char *contents;
    struct cg_cuda_block record;
} reads[CG_GUARD_PLACES];

static struct cg_lock lock;
_Atomic size_t cg_pool_guard_reads;
/* Markers end with their context, which a pool's memory outlives. */
static _Atomic uint64_t markers_since;

bool cg_pool_guards_choose(const struct cg_call *call) {
    cg_count(CG_COUNT_SLOW_GUARDS);
    /* Behind a gate, more work might fill the stream's queue. */
    if (cg_work_is_gated(call->stream) || !cg_sample(CG_SAMPLE_POOL_GUARD, call->site, 0))
        return false;
    cg_count(CG_COUNT_SLOW_GUARDS_TRIED);
    return true;
}

bool cg_pool_guards_write(const struct cg_call *call, struct cg_cuda_block *model) {
    if (!cg_services->queue_guard_write(call, cg_block_end(&model->block)))
        return false;
    /* A busy stream no longer shows that the program's earlier work is pending. */
    model->guard_write.moment = cg_order_queued(call->stream);
    model->guard_write.stream = call->stream;
    model->guard_write.marker = cg_services->mark(call);
    return model->guard_write.marker.slot;
}

bool cg_pool_guards_are_written(const struct cg_cuda_block *record) {
    return record->guard_write.moment >= markers_since &&
           cg_marker_has_landed(record->guard_write.marker);
}

static bool write_has_run(const struct cg_cuda_block *record) {
    if (record->guard_write.moment >= markers_since)
        return cg_marker_has_landed(record->guard_write.marker);
    return cg_order_is_complete(record->guard_write.stream, record->guard_write.moment);
}

bool cg_pool_guards_await_write(const struct cg_cuda_block *record) {
    const unsigned retry_us = 20;
    while (!write_has_run(record) && cg_services->is_busy(record->guard_write.stream))
        cg_sleep_us(retry_us);
    return write_has_run(record);
}

static bool follows_write(const struct cg_call *call, const struct cg_cuda_block *record) {
    return record->guard_write.moment >= markers_since &&
           (record->guard_write.stream == call->stream || cg_pool_guards_are_written(record) ||
            cg_order_precedes(record->guard_write.stream, record->guard_write.moment, call->stream,
                              CG_NEW_WORK) == CG_PRECEDES);
}

static struct read *take_unused(void) {
    for (struct read *read = reads; read < reads + CG_GUARD_PLACES; read++) {
        __typeof__(+read->state) unused = UNUSED;
        if (atomic_compare_exchange_strong(&read->state, &unused, TAKEN))
            return read;
    }
    return NULL;
}

void cg_pool_guards_read(const struct cg_call *call, const struct cg_cuda_block *record) {
    if (!cg_cuda_guards_are_stale(record))
        return;
    cg_pool_guards_judge(call);
    struct read *read = call->stream && follows_write(call, record) ? take_unused() : NULL;
    if (!read) {
        cg_guard_unread();
        return;
    }
    read->record = cg_cuda_block_copy(record);
    read->contents = cg_services->queue_guard_read(call, cg_block_end(&record->block),
                                                   CG_CUDA_GUARD_BYTES, (size_t)(read - reads));
    cg_order_queued(call->stream);
    read->marker = read->contents ? cg_services->mark(call) : (struct cg_marker){0};
    if (read->marker.slot) {
        cg_pool_guard_reads++;
        read->state = QUEUED;
        return;
    }
    cg_guard_unread();
    if (!read->contents)
        read->state = UNUSED;
}

static void settle(const struct cg_call *call, struct read *read, bool is_last) {
    struct cg_damage damage;
    const struct cg_block *block = &read->record.block;
    cg_lock(&lock);
    bool has_landed = read->state == QUEUED && cg_marker_has_landed(read->marker);
    bool is_over = has_landed || (is_last && read->state == QUEUED);
    bool is_damaged =
        has_landed &&
        cg_guard_find_damage(cg_block_end(block), block->back_guard_bytes, read->contents, &damage);
    if (is_over) {
        read->state = TAKEN;
        cg_pool_guard_reads--;
    }
    cg_unlock(&lock);
    if (is_damaged)
        cg_damage_report_cuda(call, &read->record, &damage);
    if (has_landed)
        read->state = UNUSED;
    else if (is_over)
        cg_guard_unread();
}

static void settle_all(const struct cg_call *call, bool is_last) {
    for (struct read *read = reads; cg_pool_guard_reads && read < reads + CG_GUARD_PLACES; read++)
        if (read->state == QUEUED)
            settle(call, read, is_last);
}

void cg_pool_guards_judge(const struct cg_call *call) {
    settle_all(call, false);
}

void cg_pool_guards_end(const struct cg_call *call) {
    markers_since = cg_moment_now();
    settle_all(call, true);
}

void cg_pool_guards_after_fork(void) {
    cg_pool_guard_reads = 0;
}
