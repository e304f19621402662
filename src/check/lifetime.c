#include "check/lifetime.h"

#include "asan/asan.h"
#include "base/options.h"
#include "base/os.h"
#include "check/cuda_guards.h"
#include "check/flight.h"
#include "check/leak.h"
#include "check/padding.h"
#include "check/services.h"
#include "check/tools.h"
#include "check/trail.h"
#include "check/watch.h"
#include "heap/heap.h"
#include "report/history.h"
#include "report/summary.h"

enum {
    MAX_QUARANTINED_BLOCKS = 256
};

static enum cg_space space_of(enum cg_cuda_kind kind, uintptr_t start) {
    if ((kind == CG_CUDA_POOLED || kind == CG_CUDA_MAPPED) &&
        cg_services->describe(start).space == CG_SPACE_PINNED)
        return CG_SPACE_PINNED;
    if (kind == CG_CUDA_MANAGED)
        return CG_SPACE_MANAGED;
    return kind == CG_CUDA_PINNED || kind == CG_CUDA_REGISTERED ? CG_SPACE_PINNED : CG_SPACE_DEVICE;
}

static void poison_padding(const struct cg_cuda_block *record) {
    const struct cg_block *block = &record->block;
    if (!block->front_guard_bytes)
        return;
    cg_asan_poison(record->base, block->start - record->base);
    cg_asan_poison(cg_block_end(block),
                   record->base + record->reserved_bytes - cg_block_end(block));
}

void cg_lifetime_unpoison(const struct cg_cuda_block *record) {
    if (record->block.front_guard_bytes)
        cg_asan_unpoison(record->base, record->reserved_bytes);
}

uintptr_t cg_lifetime_begin(const struct cg_call *call, struct cg_cuda_block *model) {
    struct cg_block *block = &model->block;
    if (!block->space)
        block->space = space_of(model->kind, model->base);
    block->allocated = cg_call_stack(call);
    cg_tools_notice_pool(block->allocated);
    cg_padding_place(model);
    bool is_padded = block->back_guard_bytes;
    if (is_padded && !cg_cuda_guards_write(call, model))
        block->back_guard_bytes = 0;

    struct cg_block host;
    if (model->kind == CG_CUDA_REGISTERED && cg_heap_find(model->base, &host) && !host.is_freed)
        cg_heap_mark(host.start);

    cg_lock(&cg_cuda_blocks_lock);
    bool is_recorded = cg_cuda_block_add_locked(model);
    cg_unlock(&cg_cuda_blocks_lock);
    if (!is_recorded)
        return is_padded ? 0 : block->start;
    poison_padding(model);
    cg_count(CG_COUNT_CUDA_BLOCKS);
    if (model->kind != CG_CUDA_REGISTERED && model->kind != CG_CUDA_SYMBOL)
        cg_leaks_allocated(call, block->allocated);
    return block->start;
}

static size_t quarantine_bytes(void) {
    return (size_t)cg_options.quarantine_mb * CG_MIB / 2;
}

bool cg_quarantine_accepts(const struct cg_cuda_block *record) {
    return !cg_run.has_compute_sanitizer && record->block.front_guard_bytes &&
           !record->is_write_combined && record->reserved_bytes <= quarantine_bytes();
}

static bool shrink_quarantine(const struct cg_call *call, size_t bytes) {
    for (bool has_released = false;; has_released = true) {
        cg_lock(&cg_cuda_blocks_lock);
        struct cg_cuda_totals held = cg_cuda_blocks_totals(CG_CUDA_QUARANTINED);
        if (held.reserved_bytes <= bytes && held.blocks <= MAX_QUARANTINED_BLOCKS) {
            cg_unlock(&cg_cuda_blocks_lock);
            return has_released;
        }
        struct cg_cuda_block *record = cg_cuda_blocks_oldest_locked(CG_CUDA_QUARANTINED);
        cg_cuda_guards_check(call, record);
        const struct cg_cuda_block oldest = *record;
        cg_cuda_block_move_locked(record, CG_CUDA_GONE);
        cg_unlock(&cg_cuda_blocks_lock);
        cg_lifetime_unpoison(&oldest);
        cg_services->release(&oldest);
    }
}

void cg_quarantine_add(const struct cg_call *call, struct cg_cuda_block *record) {
    cg_cuda_guards_fill_freed(record);
    cg_asan_poison(record->base, record->reserved_bytes);
    record->kernels_may_reach &= record->given_moment != 0;
    cg_lock(&cg_cuda_blocks_lock);
    cg_cuda_block_move_locked(record, CG_CUDA_QUARANTINED);
    cg_unlock(&cg_cuda_blocks_lock);
    shrink_quarantine(call, quarantine_bytes());
}

bool cg_quarantine_empty(const struct cg_call *call) {
    return shrink_quarantine(call, 0);
}

static bool may_end_with(const struct cg_cuda_block *record, const void *context) {
    return record->kind == CG_CUDA_SYMBOL ||
           (record->owner == context && record->kind != CG_CUDA_POOLED);
}

void cg_lifetime_context_may_end(const struct cg_call *call, void *context) {
    cg_flights_drop_all();
    cg_trail_clear();
    cg_quarantine_empty(call);
    cg_lock(&cg_cuda_blocks_lock);
    for (struct cg_cuda_block *next, *record = cg_cuda_blocks_oldest_locked(CG_CUDA_LIVE); record;
         record = next) {
        next = record->next;
        if (!may_end_with(record, context))
            continue;
        cg_cuda_guards_check(call, record);
        if (record->kind != CG_CUDA_REGISTERED)
            cg_watch_drop_within(call, record->block.start, record->block.size);
        cg_lifetime_unpoison(record);
        cg_cuda_block_move_locked(record, CG_CUDA_RELEASING);
    }
    cg_unlock(&cg_cuda_blocks_lock);
}

void cg_lifetime_context_settled(const struct cg_call *call, void *context, bool has_ended) {
    cg_lock(&cg_cuda_blocks_lock);
    for (struct cg_cuda_block *next, *record = cg_cuda_blocks_oldest_locked(CG_CUDA_RELEASING);
         record; record = next) {
        next = record->next;
        if (!may_end_with(record, context))
            continue;
        if (!has_ended) {
            poison_padding(record);
            cg_cuda_block_move_locked(record, CG_CUDA_LIVE);
        } else if (record->kind == CG_CUDA_SYMBOL) {
            cg_cuda_block_forget_locked(record); /* it may outlive the context */
        } else {
            record->ended_with_context = true;
            record->block.freed = call->site;
            cg_cuda_block_move_locked(record, CG_CUDA_GONE);
        }
    }
    cg_unlock(&cg_cuda_blocks_lock);
}

void cg_lifetime_unmapped(const struct cg_call *call, uintptr_t start, size_t bytes) {
    cg_watch_drop_within(call, start, bytes);
    cg_lock(&cg_cuda_blocks_lock);
    struct cg_cuda_block *record = NULL;
    for (uintptr_t at = start;
         at - start < bytes && (record = cg_cuda_block_at(at)) && record->kind == CG_CUDA_MAPPED;) {
        at = cg_block_end(&record->block);
        cg_leaks_released(&record->block);
        record->block.freed = call->site;
        cg_cuda_block_move_locked(record, CG_CUDA_GONE);
    }
    cg_unlock(&cg_cuda_blocks_lock);
}

void cg_lifetime_module_unloaded(void *module) {
    cg_lock(&cg_cuda_blocks_lock);
    for (struct cg_cuda_block *next, *record = cg_cuda_blocks_oldest_locked(CG_CUDA_LIVE); record;
         record = next) {
        next = record->next;
        if (record->kind == CG_CUDA_SYMBOL && record->owner == module)
            cg_cuda_block_forget_locked(record);
    }
    cg_unlock(&cg_cuda_blocks_lock);
}

bool cg_lifetime_is_still_gone(const struct cg_cuda_block *record, uintptr_t address) {
    if (cg_is_readable(address))
        return false;
    struct cg_pointer_facts facts = cg_services->describe(address);
    /* A pool keeps freed memory mapped, and hands it out only through calls that cuguard sees. */
    return !facts.space || (record->kind == CG_CUDA_POOLED && facts.is_pooled);
}

void cg_lifetime_forget_gone(uintptr_t start, size_t bytes) {
    cg_lock(&cg_cuda_blocks_lock);
    for (struct cg_cuda_block *record;
         (record = cg_cuda_block_in(start, bytes)) && record->state == CG_CUDA_GONE;)
        cg_cuda_block_forget_locked(record);
    cg_unlock(&cg_cuda_blocks_lock);
}
