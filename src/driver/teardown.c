#include "driver/teardown.h"

#include "base/os.h"

/* Either side may be held up by something that needs the other, so neither waits for good. */
enum {
    CHECK_PATIENCE_MS = 1000,
    TEARDOWN_PATIENCE_MS = 5000,
    PAUSE_US = 200
};

_Atomic unsigned cg_teardown_phase;
static _Atomic uint64_t teardown_deadline; /* one for all who wait, however many calls they make */
static CG_THREAD_LOCAL bool is_tearing_down;

static uint64_t deadline_in(unsigned milliseconds) {
    return cg_now_ns() + milliseconds * 1000000ULL;
}

/* Whether another thread has made calls or, with `in_checks`, is in its checks now. */
static bool has_company(bool in_checks) {
    for (struct cg_thread *thread = cg_threads(); thread; thread = thread->next) {
        const struct cg_history *history = thread->storage[CG_SLOT_CALLS];
        if (thread != cg_this_thread && history && (!in_checks || history->is_checking))
            return true;
    }
    return false;
}

/* One teardown runs at a time. False if the one ahead is overdue. */
static bool take_turn(struct cg_history *history) {
    for (;;) {
        unsigned phase = cg_teardown_await(history);
        if (phase % 2)
            return false;
        teardown_deadline = deadline_in(TEARDOWN_PATIENCE_MS);
        if (atomic_compare_exchange_strong(&cg_teardown_phase, &phase, phase + 1))
            return true;
    }
}

void cg_teardown_begin(struct cg_history *history) {
    is_tearing_down = take_turn(history);
    if (!is_tearing_down)
        return;
    /* The first pause lets other threads' flags arrive, which spares each call a fence. */
    uint64_t deadline = deadline_in(CHECK_PATIENCE_MS);
    for (bool waits = has_company(false); waits;
         waits = has_company(true) && cg_now_ns() < deadline)
        cg_sleep_us(PAUSE_US);
}

void cg_teardown_end(void) {
    if (is_tearing_down)
        cg_teardown_phase++;
    is_tearing_down = false;
}

unsigned cg_teardown_await(struct cg_history *history) {
    for (;;) {
        history->is_checking = true;
        unsigned phase = cg_teardown_phase;
        if (phase % 2 == 0 || is_tearing_down || cg_now_ns() > teardown_deadline)
            return phase;
        cg_checks_end(history);
        cg_sleep_us(PAUSE_US);
    }
}
