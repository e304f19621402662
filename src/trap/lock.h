/* Traps change under one lock, with signals blocked, so that their handlers may take it. */
#pragma once

#include "base/lock.h"
#include "os/os.h"

extern CG_HIDDEN struct cg_lock cg_trap_lock;

static inline uint64_t cg_traps_enter(void) {
    uint64_t blocked = cg_signals_block_all();
    cg_lock_ranked(&cg_trap_lock, CG_RANK_TRAP);
    return blocked;
}

static inline void cg_traps_leave(uint64_t blocked) {
    cg_unlock(&cg_trap_lock);
    cg_signals_restore(blocked);
}
