/* Buffers whose bounds the program has declared, within memory that it owns. */
#pragma once

#include "base/lock.h"
#include "memory/block.h"

extern CG_HIDDEN _Atomic size_t cg_declared_count;

static inline bool cg_declared_any(void) {
    return atomic_load_explicit(&cg_declared_count, memory_order_relaxed);
}

/* The buffer whose bytes or guard hold the address. Lock-free. */
bool cg_declared_find(uintptr_t address, struct cg_block *block);

/* Writes its guard, and replaces the freed buffers in its way. Returns 0, EEXIST or ENOMEM. */
int cg_declared_add(const struct cg_block *block);
/* Removes the lowest buffer that overlaps the range, and copies it out. */
bool cg_declared_take(uintptr_t start, size_t bytes, struct cg_block *block);

/* While it is held, no buffer is taken, so the program cannot have released one. */
extern CG_HIDDEN struct cg_lock cg_declared_lock;
/* The lowest buffer from this address on, or NULL. */
const struct cg_block *cg_declared_first_locked(uintptr_t address);

static inline uintptr_t cg_declared_end(const struct cg_block *block) {
    return cg_block_end(block) + block->back_guard_bytes;
}
