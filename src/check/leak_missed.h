/* The blocks to which scans found no pointer. The use of a lost one clears its site for good. */
#pragma once

#include "check/leak_blocks.h"
#include <stdatomic.h>

extern CG_HIDDEN _Atomic uintptr_t cg_leak_missed_low, cg_leak_missed_span;

static inline bool cg_leak_missed_may_hold(uintptr_t address) {
    return address - cg_leak_missed_low < cg_leak_missed_span;
}

void cg_leak_missed_use(uintptr_t address);

/* Takes a snapshot over, and sets the missed and lost blocks of the sites that its scan judged. */
void cg_leak_missed_update(struct cg_leak_blocks blocks);
void cg_leak_missed_forget(void);
