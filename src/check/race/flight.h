/* Asynchronous copies whose host buffer is watched until they finish. A race is a finding only
 * while a marker, queued right behind the copy, proves that the copy is still pending. */
#pragma once

#include "model/copy.h"
#include "model/launch.h"
#include "model/libc_call.h"
#include "trap/watchpoints.h"

/* Decides whether to watch an admitted copy. Its buffer is summed at once, so this comes before the
 * call if it can. */
void cg_flight_choose(const struct cg_call *call, const struct cg_transfer *transfer);

/* The same for the host-visible buffers that a kernel is given. */
void cg_flights_choose_arguments(const struct cg_call *call, const struct cg_launch *launch);

/* The thread's choice, which one of the next two takes up. */
extern CG_HIDDEN CG_THREAD_LOCAL struct cg_flight *cg_chosen_flight;
void cg_flight_watch(const struct cg_call *call, uint64_t moment);

static inline void cg_flight_cancel(void) {
    cg_chosen_flight = NULL;
}

/* Before a wait. A source that was only glanced at, and has changed, gets its site watched anew. */
extern CG_HIDDEN CG_THREAD_LOCAL struct cg_glance *cg_glance;
void cg_glance_again(void);

extern CG_HIDDEN _Atomic size_t cg_flights_watched;
/* Whether one has had few reviews so far. */
extern CG_HIDDEN atomic_bool cg_flights_include_fresh;

static inline bool cg_flights_any(void) {
    return atomic_load_explicit(&cg_flights_watched, memory_order_relaxed);
}

enum cg_review {
    CG_BEFORE_QUERY,
    CG_BEFORE_WORK,
    CG_BEFORE_WAIT
};

/* Looks for changed sources and frames that have ended: of fresh flights, and before a wait, of
 * those that it may cover. */
void cg_flights_review(const struct cg_call *call, enum cg_review why);

/* The call's work may open a kernel that holds back another stream's copy. NULL stands for a write
 * of a value. */
void cg_flights_note_copy(const struct cg_call *call, const struct cg_side *to);
void cg_flights_note_launch(const struct cg_call *call, const struct cg_launch *launch);
/* The call's work will write the range, so a change there proves nothing. */
void cg_flights_overwritten(const struct cg_call *call, uintptr_t start, size_t bytes);

/* Lets go of those that a wait has covered. `call` is that wait, or has no entry. */
void cg_flights_retire(const struct cg_call *call);
/* The range is being released. That is a race unless the call waits. */
void cg_flights_release(const struct cg_call *call, uintptr_t start, size_t bytes, bool call_waits);
/* After a call that may have waited without saying for what. */
void cg_flights_drop_landed(void);
/* Markers are about to become unreadable, or the process to end. */
void cg_flights_drop_all(void);

/* Host code touches memory: in a call of libc, at a page's trap, or at a watchpoint. The last two
 * are signal-safe. */
void cg_flights_note_touch(const struct cg_libc_call *call, struct cg_access access);
void cg_flights_note_fault(const struct cg_crash *trap);
void cg_flights_note_hit(const struct cg_crash *trap, const struct cg_watchpoint *fired);

/* Round a host function that was queued at that moment, on the thread that runs it. */
void cg_flights_enter_function(uint64_t moment);
void cg_flights_leave_function(void);

void cg_flights_after_fork(void);
