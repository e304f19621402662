/* Holds other threads at their next use of the heap, so that one thread can read it at rest. No
 * signal is sent, so no system call of the program's is interrupted. */
#pragma once

#include "base/lock.h"

/* When the standstill lapses, by cg_now_ns; 0 if there is none. */
extern CG_HIDDEN _Atomic uint64_t cg_standstill_deadline_ns;

CG_INLINE bool cg_standstill_is_on(void) {
    return atomic_load_explicit(&cg_standstill_deadline_ns, memory_order_relaxed);
}

CG_COLD void cg_standstill_wait(void);

/* For an allocator, before it changes anything. */
CG_INLINE void cg_standstill_obey(void) {
    if (CG_UNLIKELY(cg_standstill_is_on()))
        cg_standstill_wait();
}

/* For one thread at a time. Until the end it waits for no other, except at the lock `needed`, whose
 * holder is let through. */
void cg_standstill_begin(uint64_t longest_ns, const struct cg_lock *needed);
/* False if the standstill had lapsed, and threads went on. */
bool cg_standstill_end(void);

bool cg_standstill_has_stopped_any(void);
