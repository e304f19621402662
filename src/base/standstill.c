#include "base/standstill.h"

#include "base/os.h"
#include <unistd.h>

enum {
    NAP_US = 200
};

_Atomic uint64_t cg_standstill_deadline_ns;
static const struct cg_lock *_Atomic needed_lock;
static _Atomic pid_t process; /* a forked child may allocate before any handler of ours has run */
static atomic_bool has_stopped_any;
static CG_THREAD_LOCAL bool has_begun_it;

void cg_standstill_wait(void) {
    if (has_begun_it || !cg_standstill_deadline_ns || cg_lock_is_own(needed_lock))
        return;
    /* The caller's registers go on the stack, where the reader finds the pointers in them. */
    __builtin_unwind_init();
    has_stopped_any = true;
    for (uint64_t deadline; (deadline = cg_standstill_deadline_ns);) {
        if (cg_now_ns() < deadline && process == getpid())
            cg_sleep_us(NAP_US);
        else
            atomic_compare_exchange_strong(&cg_standstill_deadline_ns, &deadline, 0);
    }
}

void cg_standstill_begin(uint64_t longest_ns, const struct cg_lock *needed) {
    has_begun_it = true;
    has_stopped_any = false;
    needed_lock = needed;
    process = getpid();
    cg_standstill_deadline_ns = cg_now_ns() + longest_ns;
}

bool cg_standstill_end(void) {
    bool has_held = atomic_exchange(&cg_standstill_deadline_ns, 0);
    has_begun_it = false;
    return has_held;
}

bool cg_standstill_has_stopped_any(void) {
    return has_stopped_any;
}
