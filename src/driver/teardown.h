/* At exit the runtime ends its contexts while other threads may still be making calls. The driver
 * copes with that, but a check would be reading pinned memory that is being unmapped. So the thread
 * that ends a context waits for checks in progress, and new ones wait for it. */
#pragma once

#include "report/history.h"

/* Counts beginnings and ends, so it is odd during a teardown. */
extern CG_HIDDEN _Atomic unsigned cg_teardown_phase;

/* Called from inside this thread's checks. */
void cg_teardown_begin(struct cg_history *history);
/* Does nothing unless this thread began one. */
void cg_teardown_end(void);

CG_COLD unsigned cg_teardown_await(struct cg_history *history);

/* These bracket a thread's checks. The first returns the phase in which they run. */
static inline unsigned cg_checks_begin(struct cg_history *history) {
    atomic_store_explicit(&history->is_checking, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    unsigned phase = atomic_load_explicit(&cg_teardown_phase, memory_order_acquire);
    return CG_UNLIKELY(phase % 2) ? cg_teardown_await(history) : phase;
}

static inline void cg_checks_end(struct cg_history *history) {
    atomic_store_explicit(&history->is_checking, false, memory_order_release);
}
