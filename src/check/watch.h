/* Buffers whose bounds the program has declared, within memory that it owns. */
#pragma once

#include "check/call.h"
#include <stdatomic.h>

/* Both return 0 or an errno value. The block has start, size, back guard and name. */
int cg_watch_add(const struct cg_call *call, struct cg_block block);
int cg_watch_remove(const struct cg_call *call, uintptr_t start);
/* Like the last, but the buffer is remembered as freed until another takes its place. */
int cg_watch_free(const struct cg_call *call, uintptr_t start);

/* The memory is being released: verifies and drops the watches in it. */
void cg_watch_drop_within(const struct cg_call *call, uintptr_t start, size_t bytes);

extern CG_HIDDEN _Atomic size_t cg_watch_count;

static inline bool cg_watch_has_any(void) {
    return atomic_load_explicit(&cg_watch_count, memory_order_relaxed);
}

/* The watched buffer whose bytes or guard hold the address. Lock-free. */
bool cg_watch_find(uintptr_t address, struct cg_block *block);

/* False if it found damage. */
bool cg_watch_check(const struct cg_call *call, const struct cg_block *block);
enum cg_answer cg_watch_check_all(const struct cg_call *call);

/* Drops the guards that a child did not inherit whole: their pages may have been kept from it. */
void cg_watch_after_fork(void);
