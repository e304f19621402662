#include "check/lifetime/lifetime.h"

#include "base/options.h"
#include "model/sample.h"
#include "report/summary.h"

enum {
    MAX_QUARANTINED_BLOCKS = 256
};

static size_t quarantine_bytes(void) {
    return (size_t)cg_options.quarantine_mb * CG_MIB / 2;
}

bool cg_quarantine_accepts(const struct cg_call *call, const struct cg_cuda_block *record) {
    if (cg_run.has_compute_sanitizer || !record->block.front_guard_bytes ||
        record->is_write_combined || record->reserved_bytes > quarantine_bytes())
        return false;
    cg_count(CG_COUNT_QUARANTINES);
    if (!cg_sample(CG_SAMPLE_BUSY_QUARANTINE, call->site, record->block.size) &&
        record->page_room == CG_SHARES_PAGES)
        return false;
    cg_count(CG_COUNT_QUARANTINES_TRIED);
    return true;
}

static bool is_owned_by(const struct cg_cuda_block *record, const void *context) {
    return !context || record->owner == context;
}

struct cg_cuda_block *cg_quarantine_claim_excess(void *context, bool empties) {
    struct cg_cuda_totals held = cg_cuda_blocks_totals(CG_CUDA_QUARANTINED);
    if (!empties && held.reserved_bytes <= quarantine_bytes() &&
        held.blocks <= MAX_QUARANTINED_BLOCKS)
        return NULL;
    return cg_cuda_blocks_claim(CG_CUDA_QUARANTINED, 1, is_owned_by, context);
}

static bool may_end_with(const struct cg_cuda_block *record, const void *context) {
    return record->kind == CG_CUDA_SYMBOL ||
           (record->owner == context && record->kind != CG_CUDA_POOLED);
}

struct cg_cuda_block *cg_lifetime_claim_context(void *context) {
    return cg_cuda_blocks_claim(CG_CUDA_LIVE, SIZE_MAX, may_end_with, context);
}

void cg_lifetime_end(struct cg_cuda_block *record, cg_site site) {
    record->block.freed = site;
    if (record->kind == CG_CUDA_SYMBOL)
        cg_cuda_block_forget(record); /* it may outlive its context */
    else
        cg_cuda_block_settle(record, CG_CUDA_GONE);
}

struct cg_cuda_block *cg_lifetime_claim_mapping(uintptr_t start) {
    struct cg_cuda_block *record = cg_cuda_block_at(start);
    return record && record->kind == CG_CUDA_MAPPED && cg_cuda_block_claim(record, start) ? record
                                                                                          : NULL;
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
