/* The allocator's lock. It is not held across fork, where it could deadlock with stdio's locks or
 * another library's handler; instead the child learns which locks lost their holder. */
#pragma once

#include "base/lock.h"

struct cg_mutex {
    struct cg_lock lock;
    _Atomic bool is_entered;
};

/* False if the last holder vanished in a fork, or was cut short by a signal handler: what it
 * protects is half changed. Locks either way. */
bool cg_mutex_enter(struct cg_mutex *mutex);
void cg_mutex_leave(struct cg_mutex *mutex);

/* Call it once. It may call malloc. */
void cg_mutexes_watch_forks(void);
