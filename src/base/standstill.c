#include "base/standstill.h"

#include "base/os.h"

enum {
    NAP_US = 200
};

_Atomic uint64_t cg_standstill_deadline_ns;
static _Atomic unsigned arrivals;
static CG_THREAD_LOCAL bool has_begun_it;

void cg_standstill_wait(void) {
    if (has_begun_it)
        return;
    /* The caller's registers go on the stack, where the reader finds the pointers in them. */
    __builtin_unwind_init();
    arrivals++;
    for (uint64_t deadline; (deadline = cg_standstill_deadline_ns);) {
        if (cg_now_ns() < deadline)
            cg_sleep_us(NAP_US);
        else
            atomic_compare_exchange_strong(&cg_standstill_deadline_ns, &deadline, 0);
    }
}

void cg_standstill_begin(uint64_t longest_ns) {
    has_begun_it = true;
    cg_standstill_deadline_ns = cg_now_ns() + longest_ns;
}

bool cg_standstill_end(void) {
    bool has_held = atomic_exchange(&cg_standstill_deadline_ns, 0);
    has_begun_it = false;
    return has_held;
}

unsigned cg_standstill_arrivals(void) {
    return arrivals;
}

void cg_standstill_after_fork(void) {
    cg_standstill_deadline_ns = 0;
}
