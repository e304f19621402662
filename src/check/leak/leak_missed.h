/* The blocks to which scans found no pointer. The use of a lost one clears its site for good. */
#pragma once

#include "check/leak/leak_blocks.h"
#include <stdatomic.h>

extern CG_HIDDEN _Atomic uintptr_t cg_leak_missed_low, cg_leak_missed_span;

static inline bool cg_leak_missed_may_hold(uintptr_t address) {
    return address - cg_leak_missed_low < cg_leak_missed_span;
}

void cg_leak_missed_use(uintptr_t address);

/* Before a scan: a block that was used since it was missed may be the way to others. */
void cg_leak_missed_make_roots(const struct cg_leak_blocks *blocks);
/* Takes a snapshot over, and sets the missed and lost blocks of the sites that its scan judged. */
void cg_leak_missed_update(struct cg_leak_blocks blocks);
void cg_leak_missed_forget(void);
