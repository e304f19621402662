/* The steps of recently seen instructions, shared by all threads. Nobody ever waits: a reader that
 * meets an entry being written works the step out anew. */
#pragma once

#include "unwind/cfi.h"

enum {
    CG_STEP_SET_BITS = 13,
    CG_STEP_WAYS = 2
};

/* A zeroed entry is a true one: there is no step at address 0. */
struct cg_cached_step {
    _Alignas(64) _Atomic uint32_t version; /* odd while the rest is written */
    unsigned generation;
    uintptr_t instruction;
    struct cg_step step;
};

extern CG_HIDDEN struct cg_cached_step cg_step_cache[1 << CG_STEP_SET_BITS][CG_STEP_WAYS];

void cg_step_cache_fill(uintptr_t instruction, unsigned generation, struct cg_step *step);

/* As cg_cfi_step_at. `generation` is cg_modules_generation(), read once for a whole walk. */
CG_INLINE void cg_step_cache_get(uintptr_t instruction, unsigned generation, struct cg_step *step) {
    struct cg_cached_step *set = cg_step_cache[cg_hash_bits(instruction, CG_STEP_SET_BITS)];
    for (struct cg_cached_step *entry = set; entry < set + CG_STEP_WAYS; entry++) {
        uint32_t version = atomic_load_explicit(&entry->version, memory_order_acquire);
        if (entry->instruction != instruction || entry->generation != generation)
            continue;
        *step = entry->step;
        atomic_thread_fence(memory_order_acquire);
        if (CG_LIKELY(atomic_load_explicit(&entry->version, memory_order_relaxed) ==
                      (version & ~1U)))
            return;
    }
    cg_step_cache_fill(instruction, generation, step);
}
