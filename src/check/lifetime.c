#include "check/lifetime.h"

#include "asan/asan.h"
#include "base/options.h"
#include "base/os.h"
#include "check/cuda_guards.h"
#include "check/flight.h"
#include "check/leak.h"
#include "check/padding.h"
#include "check/resolve.h"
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

    struct cg_place home;
    if (model->kind == CG_CUDA_REGISTERED && cg_resolve_quickly(model->base, &home) &&
        !home.record && !home.block.is_freed)
        cg_heap_mark(home.block.start);

    if (!cg_cuda_block_add(model))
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

static bool is_owned_by(const struct cg_cuda_block *record, const void *context) {
    return !context || record->owner == context;
}

/* Giving a block back waits for its context, so only that of the program's own call is chosen. */
static bool shrink_quarantine(const struct cg_call *call, void *context, size_t bytes) {
    for (bool has_released = false;; has_released = true) {
        struct cg_cuda_totals held = cg_cuda_blocks_totals(CG_CUDA_QUARANTINED);
        struct cg_cuda_block *record =
            held.reserved_bytes <= bytes && held.blocks <= MAX_QUARANTINED_BLOCKS
                ? NULL
                : cg_cuda_blocks_claim(CG_CUDA_QUARANTINED, 1, is_owned_by, context);
        if (!record)
            return has_released;
        cg_cuda_guards_check(call, record);
        const struct cg_cuda_block oldest = *record;
        cg_cuda_block_settle(record, CG_CUDA_GONE);
        cg_lifetime_unpoison(&oldest);
        cg_services->release(&oldest);
    }
}

void cg_quarantine_add(const struct cg_call *call, struct cg_cuda_block *record) {
    void *owner = record->owner;
    cg_cuda_guards_fill_freed(record);
    cg_asan_poison(record->base, record->reserved_bytes);
    record->kernels_may_reach &= record->given_moment != 0;
    cg_cuda_block_settle(record, CG_CUDA_QUARANTINED);
    shrink_quarantine(call, owner, quarantine_bytes());
}

bool cg_quarantine_empty(const struct cg_call *call) {
    return shrink_quarantine(call, NULL, 0);
}

static bool may_end_with(const struct cg_cuda_block *record, const void *context) {
    return record->kind == CG_CUDA_SYMBOL ||
           (record->owner == context && record->kind != CG_CUDA_POOLED);
}

struct cg_cuda_block *cg_lifetime_context_may_end(const struct cg_call *call, void *context) {
    cg_flights_drop_all();
    cg_trail_clear();
    shrink_quarantine(call, context, 0);
    struct cg_cuda_block *claimed =
        cg_cuda_blocks_claim(CG_CUDA_LIVE, SIZE_MAX, may_end_with, context);
    for (struct cg_cuda_block *record = claimed; record; record = record->next_claimed) {
        cg_cuda_guards_check(call, record);
        if (record->kind != CG_CUDA_REGISTERED)
            cg_watch_drop_within(call, record->block.start, record->block.size);
        cg_lifetime_unpoison(record);
    }
    return claimed;
}

void cg_lifetime_context_settled(const struct cg_call *call, struct cg_cuda_block *claimed,
                                 bool has_ended) {
    for (struct cg_cuda_block *record; (record = claimed);) {
        claimed = record->next_claimed;
        if (!has_ended) {
            poison_padding(record);
            cg_cuda_block_settle(record, CG_CUDA_LIVE);
        } else if (record->kind == CG_CUDA_SYMBOL) {
            cg_cuda_block_forget(record); /* it may outlive the context */
        } else {
            record->ended_with_context = true;
            record->block.freed = call->site;
            cg_cuda_block_settle(record, CG_CUDA_GONE);
        }
    }
}

void cg_lifetime_unmapped(const struct cg_call *call, uintptr_t start, size_t bytes) {
    cg_watch_drop_within(call, start, bytes);
    struct cg_cuda_block *record = NULL;
    for (uintptr_t at = start; at - start < bytes && (record = cg_cuda_block_at(at)) &&
                               record->kind == CG_CUDA_MAPPED && cg_cuda_block_claim(record, at);) {
        at = cg_block_end(&record->block);
        cg_leaks_released(&record->block);
        record->block.freed = call->site;
        cg_cuda_block_settle(record, CG_CUDA_GONE);
    }
}

static bool is_symbol_of(const struct cg_cuda_block *record, const void *module) {
    return record->kind == CG_CUDA_SYMBOL && record->owner == module;
}

void cg_lifetime_module_unloaded(void *module) {
    struct cg_cuda_block *claimed =
        cg_cuda_blocks_claim(CG_CUDA_LIVE, SIZE_MAX, is_symbol_of, module);
    for (struct cg_cuda_block *record; (record = claimed);) {
        claimed = record->next_claimed;
        cg_cuda_block_forget(record);
    }
}
