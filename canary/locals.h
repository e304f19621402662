/* Arrays that CUGUARD_LOCAL declared between canaries. Each thread knows only its own. */
#pragma once

#include "memory/block.h"
#include "os/thread.h"

/* `storage` names the local in both calls. The block has its start, size and names. */
void cg_local_enter(const struct cg_caller *caller, uintptr_t storage,
                    const struct cg_block *block);
void cg_local_leave(const struct cg_caller *caller, uintptr_t storage);

/* The thread is about to longjmp, and so to leave any number of scopes unannounced. */
void cg_locals_jump(void);

/* Verifies the locals that are surely in scope; false if it found damage. `entry` may be NULL. */
bool cg_locals_check(const struct cg_caller *caller, const char *entry);

/* Spares the hot path a call in programs that declare none. */
static inline bool cg_locals_may_exist(void) {
    return cg_thread_storage_if_made(CG_SLOT_CANARY);
}

/* The local, surely in scope, whose bytes or canaries hold the address. */
bool cg_local_find(const struct cg_caller *caller, uintptr_t address, struct cg_block *block);
