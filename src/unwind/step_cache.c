#include "unwind/step_cache.h"

struct cg_cached_step cg_step_cache[1 << CG_STEP_SET_BITS][CG_STEP_WAYS];

void cg_step_cache_fill(uintptr_t instruction, unsigned generation, struct cg_step *step) {
    cg_cfi_step_at(instruction, step);

    /* The ways take turns: the one written least often goes next. */
    struct cg_cached_step *set = cg_step_cache[cg_hash_bits(instruction, CG_STEP_SET_BITS)];
    struct cg_cached_step *entry = set;
    for (size_t way = 1; way < CG_STEP_WAYS; way++)
        if (atomic_load(&set[way].version) < atomic_load(&entry->version))
            entry = &set[way];

    uint32_t version = atomic_load(&entry->version) & ~1U;
    if (!atomic_compare_exchange_strong(&entry->version, &version, version + 1))
        return;
    atomic_thread_fence(memory_order_release);
    entry->generation = generation;
    entry->instruction = instruction;
    entry->step = *step;
    atomic_store_explicit(&entry->version, version + 2, memory_order_release);
}
