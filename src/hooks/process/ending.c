#include "hooks/process/ending.h"

#include "hooks/cuda/start.h"
#include "model/owner.h"
#include "os/os.h"
#include "report/history.h"
#include "unwind/unwind.h"
#include <stdlib.h>

enum {
    MOST_FRAMES = 256,
    CALL_PATIENCE_MS = 250,
    EXIT_PATIENCE_MS = 10000 /* the exit may need a lock that the waiting thread holds */
};

static _Atomic int exiting_thread;

/* Many driver calls are not intercepted, so only the stack tells. */
static bool has_interrupted(bool only_driver) {
    struct cg_cursor frame;
    bool is_past_signal = false;
    cg_unwind_here(&frame);
    for (int i = 0; i < MOST_FRAMES && cg_unwind_step(&frame); i++) {
        is_past_signal |= frame.is_interrupted;
        if (is_past_signal && (!only_driver || cg_code_is_drivers(frame.pc)))
            return true;
    }
    return false;
}

bool cg_ending_is_in_handler(void) {
    return has_interrupted(false);
}

static bool is_stuck_in_call(const volatile struct cg_history *history) {
    uint64_t call = history->counts[CG_COUNT_CALLS];
    for (int waited = 0; history->in_progress && history->counts[CG_COUNT_CALLS] == call;
         waited++) {
        if (waited == CALL_PATIENCE_MS)
            return true;
        cg_sleep_us(1000);
    }
    return false;
}

bool cg_ending_may_call_driver(void) {
    if (cg_driver_call_is_active() || has_interrupted(true))
        return false;
    for (struct cg_thread *thread = cg_threads(); thread; thread = thread->next) {
        const struct cg_history *history = thread->storage[CG_SLOT_CALLS];
        if (thread != cg_this_thread && thread->state == CG_THREAD_RUNNING && history &&
            is_stuck_in_call(history))
            return false;
    }
    return true;
}

static bool is_other_thread_exiting(void) {
    return exiting_thread && exiting_thread != cg_thread_id();
}

void cg_ending_yield(void) {
    for (int waited = 0; waited < EXIT_PATIENCE_MS && is_other_thread_exiting(); waited++)
        cg_sleep_us(1000);
}

/* Each call of exit takes the next handler off one shared list. */
static void catch_second_exit(int status, void *unused) {
    (void)status;
    if (!is_other_thread_exiting())
        return;
    on_exit(catch_second_exit, unused);
    cg_ending_yield();
}

void cg_ending_claim(void) {
    exiting_thread = cg_thread_id();
}

void cg_ending_prolong(void) {
    cg_ending_claim();
    on_exit(catch_second_exit, NULL);
}
