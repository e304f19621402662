/* A futex lock that needs no set-up: zeroed memory is an open lock. */
#pragma once

#include "base/compiler.h"

/* The order of locks: a thread takes one only below all those that it holds. It holds none while it
 * waits for the GPU or begins a report. A build with -Dcheck_locks=true verifies both. */
enum cg_lock_rank {
    CG_RANK_TRAP,     /* a trap may spring under any other lock */
    CG_RANK_LEAF,     /* all but those named here */
    CG_RANK_HEAP_BIN, /* then the heap's pool; also the handles, then their map */
    CG_RANK_CENSUS,   /* then the heap's, and the table of CUDA blocks */
    CG_RANK_OUTPUT    /* then the maps and the helper that names frames */
};

struct cg_lock {
    _Atomic uint32_t word;
    enum cg_lock_rank rank;
};

/* A thread never waits for itself. If a signal handler calls exit, or jumps out, while its thread
 * holds the lock, the thread takes it over: what it protects may then be half changed. False says
 * that this, or a fork, may have cut the last holder short. The lock is taken either way. */
bool cg_lock_ranked(struct cg_lock *lock, enum cg_lock_rank rank);

static inline bool cg_lock(struct cg_lock *lock) {
    return cg_lock_ranked(lock, CG_RANK_LEAF);
}

/* Where the order is checked, ends the process if this thread holds a lock up to that rank. */
void cg_locks_require_above(enum cg_lock_rank rank);
/* A signal handler that has interrupted a holder cannot keep the order. */
void cg_locks_excuse_thread(void);
/* For code that may have interrupted the holder. */
bool cg_lock_is_own(const struct cg_lock *lock);
void cg_unlock(struct cg_lock *lock);

/* In the child of a fork: every lock that was held counts as open, since its holder is gone. What
 * a lock protects may be half changed; a module that cares holds its locks across the fork. */
void cg_locks_after_fork(void);
/* Has that happen by itself, even for a fork handler older than cuguard's. Call it once. It may
 * call malloc. */
void cg_locks_watch_forks(void);
