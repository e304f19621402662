/* The processor's watchpoints, which raise SIGTRAP after a load or store of a few bytes.
 *
 * While any is set, the processor's string instructions run many times slower, and with them large
 * calls of memcpy. So each has only a short life, which the program's work uses up. */
#pragma once

#include "base/compiler.h"
#include <signal.h>

/* For the calling thread, and all that it starts from now on. Returns NULL, or why there are none.
 * The first use on an idle machine takes some milliseconds. */
const char *cg_watchpoints_open(void);
/* Also for the child of a fork, whose descriptors lead to its parent's watchpoints. */
void cg_watchpoints_close(void);

/* The rest is signal-safe. */

/* One never gives way to another of a lower rank; nor to one for stores of its own rank, since the
 * oldest source is refilled first. */
enum cg_watch_rank {
    CG_WATCH_GUARD,
    CG_WATCH_PENDING_END,
    CG_WATCH_PENDING_START,
    CG_WATCH_KEPT /* it does not wear out */
};

struct cg_watchpoint {
    uintptr_t owner;   /* any address that names a group of them; 0 while it is not set */
    uintptr_t address; /* aligned to `bytes` */
    unsigned bytes;    /* 1, 2, 4 or 8 */
    enum cg_watch_rank rank;
    bool ignores_loads;
};

/* Renews it, or takes the place of an older one. False if there are none. */
bool cg_watchpoint_set(struct cg_watchpoint watchpoint);
void cg_watchpoints_lift(uintptr_t owner);
void cg_watchpoints_keep(uintptr_t owner);
bool cg_watchpoints_are_on_guards(void);

extern CG_HIDDEN _Atomic unsigned cg_watchpoints_in_use;

/* What uses up a life. */
enum {
    CG_WATCH_LIFE = 64,
    CG_WEAR_OF_HIT = 4,
    CG_WEAR_OF_ROUND = 32, /* of CUDA calls */
    CG_WEAR_OF_TICK = 32,
    CG_BYTES_A_WEAR = 64 * 1024 /* copied */
};

/* Returns how many have ended. */
unsigned cg_watchpoints_wear(size_t wear);

CG_INLINE void cg_watchpoints_will_copy(size_t bytes) {
    if (CG_UNLIKELY(bytes >= CG_BYTES_A_WEAR))
        cg_watchpoints_wear(bytes / CG_BYTES_A_WEAR);
}

/* Whether the signal is one of theirs. If it came late or the watchpoint has moved, nothing can be
 * told from it, and `fired` has no owner. */
bool cg_watchpoint_has_fired(const siginfo_t *info, struct cg_watchpoint *fired);
