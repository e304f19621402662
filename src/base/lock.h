/* A futex lock that needs no set-up: zeroed memory is an open lock. */
#pragma once

#include "base/compiler.h"
#include <stdatomic.h>

struct cg_lock {
    _Atomic uint32_t word;
};

/* A thread never waits for itself. If a signal handler calls exit, or jumps out, while its thread
 * holds the lock, the thread takes it over: what it protects may then be half changed. False says
 * that this, or a fork, may have cut the last holder short. The lock is taken either way. */
bool cg_lock(struct cg_lock *lock);
bool cg_lock_try(struct cg_lock *lock);
/* For code that may have interrupted the holder: gives up after the time given. */
bool cg_lock_within(struct cg_lock *lock, unsigned milliseconds);
bool cg_lock_is_own(const struct cg_lock *lock);
void cg_unlock(struct cg_lock *lock);

/* In the child of a fork: every lock that was held counts as open, since its holder is gone. What
 * a lock protects may be half changed; a module that cares holds its locks across the fork. */
void cg_locks_after_fork(void);
/* Has that happen by itself, even for a fork handler older than cuguard's. Call it once. It may
 * call malloc. */
void cg_locks_watch_forks(void);
