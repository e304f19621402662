#include "check/guards/cuda_guards.h"

#include "asan/asan.h"
#include "base/options.h"
#include "check/guards/damage.h"
#include "check/guards/pool_guards.h"
#include "memory/guard.h"
#include "model/padding.h"
#include "model/sample.h"
#include "model/services.h"
#include "model/work.h"

enum {

    MANAGED_FREED_FILL_BYTES = 64 * 1024,
    EXPOSED_BLOCKS = 64
};

/* Host-visible blocks that were whole at a launch and await the wait for it. */
static struct cg_lock exposed_lock;
static uintptr_t exposed[EXPOSED_BLOCKS];
_Atomic size_t cg_exposed_blocks;

CG_THREAD_LOCAL bool cg_reads_guard_ahead;
static CG_THREAD_LOCAL struct {
    struct cg_cuda_block *record;
    const char *contents; /* NULL if no read could be queued */
    uint64_t kernels_before;
} ahead;
static atomic_bool is_place_taken;

static bool is_on_device(const struct cg_cuda_block *record) {
    return record->block.space == CG_SPACE_DEVICE;
}

static bool is_cheap(const struct cg_cuda_block *record) {
    return record->kind == CG_CUDA_PINNED && !record->is_write_combined;
}

CG_INLINE void mark_whole(const struct cg_call *call, struct cg_cuda_block *record) {
    cg_sighting_set(&record->whole, call->entry, call->site, cg_moment_now());
    CG_STORE(record->kernels_done, cg_kernels_done_through());
    if (record->given_count && cg_order_is_complete(record->given_stream, record->given_moment))
        CG_STORE(record->given_count, 0);
}

/* A site that has freed many blocks, as one in a loop has, gets guards for a sample. */
static bool write_on_device(const struct cg_cuda_block *model) {
    const struct cg_block *block = &model->block;
    cg_count(CG_COUNT_DEVICE_BLOCKS);
    if (!cg_sample_is_early(CG_SAMPLE_BUSY_GUARD, block->allocated) &&
        !cg_sample(CG_SAMPLE_BUSY_GUARD, block->allocated, block->size))
        return false;
    cg_count(CG_COUNT_DEVICE_BLOCKS_TRIED);
    if (cg_services->write_device_guard(model->owner, cg_block_end(block), block->back_guard_bytes))
        return true;
    cg_count(CG_COUNT_UNGUARDED_BLOCKS);
    return false;
}

void cg_cuda_guards_note_release(const struct cg_cuda_block *record) {
    cg_sample_count(CG_SAMPLE_BUSY_GUARD, record->block.allocated);
}

bool cg_cuda_guards_write(const struct cg_call *call, struct cg_cuda_block *model) {
    const struct cg_block *block = &model->block;
    mark_whole(call, model);
    if (is_on_device(model)) {
        model->kernels_done = cg_kernel_marks.latest; /* none that is running knows the address */
        return model->kind == CG_CUDA_POOLED ? cg_pool_guards_write(call, model)
                                             : write_on_device(model);
    }
    cg_guard_fill(block->start - block->front_guard_bytes, block->front_guard_bytes);
    cg_guard_fill(cg_block_end(block), block->back_guard_bytes);
    return true;
}

void cg_cuda_guards_close(struct cg_cuda_block *record, bool fills) {
    /* Touching a managed page moves it to the host. */
    bool is_slow = record->kind == CG_CUDA_MANAGED && cg_options.fill == CG_FILL_NONE;
    if (fills)
        record->filled_bytes =
            cg_min(record->block.size, is_slow ? MANAGED_FREED_FILL_BYTES : SIZE_MAX);
    cg_freed_fill(record->block.start, record->filled_bytes);
    cg_asan_poison(record->base, record->reserved_bytes);
}

void cg_cuda_guards_poison(const struct cg_cuda_block *record) {
    const struct cg_block *block = &record->block;
    if (!block->front_guard_bytes)
        return;
    cg_asan_poison(record->base, block->start - record->base);
    cg_asan_poison(cg_block_end(block),
                   record->base + record->reserved_bytes - cg_block_end(block));
}

void cg_cuda_guards_unpoison(const struct cg_cuda_block *record) {
    if (record->block.front_guard_bytes)
        cg_asan_unpoison(record->base, record->reserved_bytes);
}

static bool take_front_damage(const struct cg_block *block, struct cg_damage *damage) {
    return cg_guard_take_damage(block->start - block->front_guard_bytes, block->front_guard_bytes,
                                damage);
}

/* Damage that enters a front guard at its first byte has come from the block below, which is then
 * returned pinned. */
static struct cg_cuda_block *overrun_from_below(const struct cg_cuda_block *record,
                                                const struct cg_damage *damage) {
    if (damage->first - (record->block.start - record->block.front_guard_bytes) >= sizeof(uint64_t))
        return NULL;
    struct cg_cuda_block *below = NULL;
    for (size_t gap = 1; !below && gap < 2 * CG_CUDA_ALIGNMENT; gap += CG_CUDA_GUARD_BYTES)
        below = cg_cuda_block_at(record->base - gap);
    if (!below || !cg_cuda_block_pin(below))
        return NULL;
    if (below->block.front_guard_bytes && !below->trap.kind &&
        !cg_guard_is_whole(cg_block_end(&below->block), below->block.back_guard_bytes))
        return below;
    cg_cuda_block_unpin(below);
    return NULL;
}

static enum cg_answer check_on_host(const struct cg_call *call, struct cg_cuda_block *record) {
    struct cg_cuda_block *source = record;
    struct cg_damage damage;
    bool is_damaged =
        cg_guard_take_damage(cg_block_end(&record->block), record->block.back_guard_bytes, &damage);
    for (struct cg_damage lower; take_front_damage(&source->block, &lower);) {
        struct cg_cuda_block *below = overrun_from_below(source, &lower);
        is_damaged = true;
        damage = lower;
        if (!below)
            break;
        if (source != record)
            cg_cuda_block_unpin(source);
        source = below;
        cg_guard_take_damage(cg_block_end(&source->block), source->block.back_guard_bytes, &damage);
    }
    if (!is_damaged && record->filled_bytes &&
        cg_freed_find_damage(record->block.start, record->filled_bytes, &damage)) {
        cg_freed_fill(record->block.start, record->filled_bytes);
        is_damaged = true;
        damage.sample_bytes = 0;
    }
    if (is_damaged)
        cg_damage_report_cuda(call, source, &damage);
    if (source != record)
        cg_cuda_block_unpin(source);
    return is_damaged ? CG_BROKEN : CG_WHOLE;
}

static enum cg_answer check_on_device(const struct cg_call *call, struct cg_cuda_block *record) {
    uint64_t words[CG_CUDA_GUARD_BYTES / sizeof(uint64_t) + 1];
    uintptr_t start = cg_block_end(&record->block);
    size_t bytes = record->block.back_guard_bytes;
    char *contents = (char *)words + start % sizeof(uint64_t);
    if (cg_services->read_device(record->owner, start, bytes, contents))
        return cg_guard_unread();
    struct cg_damage damage;
    if (!cg_guard_find_damage(start, bytes, contents, &damage))
        return CG_WHOLE;
    if (cg_services->describe(record->base).size != record->reserved_bytes)
        return cg_guard_unread(); /* released unseen */
    cg_damage_report_cuda(call, record, &damage);
    cg_services->write_device_guard(record->owner, start, bytes);
    return CG_BROKEN;
}

enum cg_answer cg_cuda_guards_check(const struct cg_call *call, struct cg_cuda_block *record) {
    if (!record->block.back_guard_bytes)
        return CG_UNCHECKED; /* that is counted at its birth */
    if (is_on_device(record) && !cg_cuda_guards_are_stale(record))
        return CG_WHOLE;
    if (record->kind != CG_CUDA_PINNED && cg_sticky_error)
        return cg_guard_unread();
    if (record->kind == CG_CUDA_POOLED && !cg_pool_guards_are_written(record))
        return cg_guard_unread();
    cg_page_trap_pause(&record->trap);
    enum cg_answer answer =
        is_on_device(record) ? check_on_device(call, record) : check_on_host(call, record);
    cg_page_trap_resume(&record->trap);
    if (answer != CG_UNCHECKED)
        mark_whole(call, record);
    return answer;
}

CG_INLINE bool is_due(const struct cg_call *call, const struct cg_cuda_block *record,
                      size_t bytes) {
    if (is_cheap(record))
        return true;
    if (!record->block.back_guard_bytes ||
        (is_on_device(record) && !cg_cuda_guards_are_stale(record)))
        return false;
    cg_count(CG_COUNT_SLOW_GUARDS);
    if (!cg_sample(is_on_device(record) ? CG_SAMPLE_DEVICE_GUARD : CG_SAMPLE_MOVING_GUARD,
                   call->site, bytes))
        return false;
    cg_count(CG_COUNT_SLOW_GUARDS_TRIED);
    return true;
}

CG_HOT enum cg_answer cg_cuda_guards_check_if_due(const struct cg_call *call,
                                                  struct cg_cuda_block *record,
                                                  size_t copied_bytes) {
    if (is_cheap(record) && CG_LIKELY(!record->trap.kind && !record->block.is_freed &&
                                      cg_guards_are_whole(&record->block))) {
        mark_whole(call, record);
        return CG_WHOLE;
    }
    return is_due(call, record, copied_bytes) ? cg_cuda_guards_check(call, record) : CG_UNCHECKED;
}

/* It could break the guard after the read, and end before the download does. */
static bool has_kernel_beside(const struct cg_stream *stream) {
    const struct cg_stream *first = cg_work_next_unfinished(CG_WORK_KERNEL, NULL);
    return first && (first != stream || cg_work_next_unfinished(CG_WORK_KERNEL, first));
}

/* The call blocks until the download is done, and so until the read is. */
void cg_cuda_guards_read_ahead(const struct cg_call *call, const struct cg_side *source) {
    struct cg_cuda_block *record = source->record;
    if (!call->stream || !is_due(call, record, source->extent.span))
        return;
    ahead.record = record;
    ahead.kernels_before = cg_kernel_marks.latest;
    bool may_read = record->kind == CG_CUDA_DEVICE && !cg_sticky_error &&
                    !has_kernel_beside(call->stream) &&
                    (uintptr_t)record->owner == call->stream->context->node.key &&
                    !atomic_exchange(&is_place_taken, true);
    ahead.contents =
        may_read ? cg_services->queue_guard_read(call, cg_block_end(&record->block),
                                                 record->block.back_guard_bytes, CG_PLACE_AHEAD)
                 : NULL;
    if (may_read && !ahead.contents)
        is_place_taken = false;
    cg_reads_guard_ahead = true;
}

/* Any doubt is settled by a read of the usual kind. */
void cg_cuda_guards_judge_ahead(const struct cg_call *call, bool has_copied) {
    struct cg_cuda_block *record = ahead.record;
    bool is_whole = has_copied && ahead.contents &&
                    cg_kernel_marks.latest == ahead.kernels_before &&
                    cg_guard_is_whole((uintptr_t)ahead.contents, record->block.back_guard_bytes);
    cg_reads_guard_ahead = false;
    if (ahead.contents)
        is_place_taken = false;
    if (is_whole)
        mark_whole(call, record);
    else if (has_copied)
        cg_cuda_guards_check(call, record);
}

/* False if there is no room. */
static bool expose(uintptr_t start) {
    cg_lock(&exposed_lock);
    size_t at = 0;
    while (at < cg_exposed_blocks && exposed[at] != start)
        at++;
    if (at == cg_exposed_blocks && at < EXPOSED_BLOCKS)
        exposed[cg_exposed_blocks++] = start;
    cg_unlock(&exposed_lock);
    return at < EXPOSED_BLOCKS;
}

/* The word that led here may be a stale one in a struct's padding, so the block may be another
 * thread's, and about to be released: hence the pin. */
void cg_cuda_guards_before_launch(const struct cg_call *call, struct cg_cuda_block *record) {
    if (is_on_device(record)) {
        expose(record->block.start);
        return;
    }
    if (record->given_count && cg_order_is_complete(record->given_stream, record->given_moment))
        record->was_whole_at_launch = false;
    if (!is_due(call, record, 0) || !cg_cuda_block_pin(record))
        return;
    if (record->state == CG_CUDA_LIVE && record->block.front_guard_bytes)
        record->was_whole_at_launch =
            cg_cuda_guards_check(call, record) != CG_UNCHECKED && expose(record->block.start);
    cg_cuda_block_unpin(record);
}

void cg_cuda_guards_after_wait(const struct cg_call *call) {
    struct cg_cuda_block *due[EXPOSED_BLOCKS];
    size_t count = 0;
    cg_lock(&exposed_lock);
    for (size_t i = cg_exposed_blocks; i--;) {
        struct cg_cuda_block *record = cg_cuda_block_at(exposed[i]);
        bool is_live = record && record->state == CG_CUDA_LIVE;
        if (is_live && !cg_order_is_complete(record->given_stream, record->given_moment))
            continue;
        if (is_live)
            due[count++] = record;
        exposed[i] = exposed[--cg_exposed_blocks];
    }
    cg_unlock(&exposed_lock);
    for (struct cg_cuda_block **record = due; record < due + count; record++) {
        if (!cg_cuda_block_pin(*record))
            continue;
        cg_cuda_guards_check(call, *record);
        (*record)->was_whole_at_launch = false;
        cg_cuda_block_unpin(*record);
    }
}
