#include "canary/locals.h"
#include "canary/stack_top.h"
#include "check/access/access.h"
#include "check/access/crash.h"
#include "check/access/trap.h"
#include "check/fault/hang.h"
#include "check/guards/pool_guards.h"
#include "check/guards/sweep.h"
#include "check/guards/tensor_guards.h"
#include "check/guards/tensor_slack.h"
#include "check/guards/watch.h"
#include "check/leak/leak.h"
#include "check/lifetime/release.h"
#include "check/race/flight.h"
#include "check/race/messages.h"
#include "events/events.h"
#include "events/fault.h"
#include "model/census.h"
#include "report/summary.h"

void cg_event_traps_are_handled(void) {
    cg_traps_start();
}

void cg_event_first_cuda_call(void) {
    cg_census_start();
    cg_leaks_start();
    cg_traps_start_watching();
}

void cg_event_tick(void) {
    cg_traps_tick();
    cg_hang_look();
    cg_census_tick();
    cg_sweep_in_background();
}

void cg_event_check_all(const struct cg_call *call) {
    if (call->caller.pc)
        cg_locals_check(&call->caller, call->entry);
    else
        cg_flights_drop_all();
    cg_sweep_host(call);
    if (!call->may_call_driver)
        return;
    cg_sweep_cuda(call);
    cg_events_judge_fault(call, false);
}

void cg_event_driver_will_end(bool may_call_driver) {
    const struct cg_call call = {.may_call_driver = may_call_driver};
    cg_release_runtime_is_ending();
    cg_flights_review(&call, CG_BEFORE_WAIT);
    cg_flights_drop_all();
    if (!may_call_driver)
        return;
    cg_sweep_cuda(&call);
    cg_tensor_guards_check_all(&call);
    cg_pool_guards_end(&call);
    cg_tensor_slack_end();
    cg_events_judge_fault(&call, false);
    cg_leaks_at_exit();
    if (cg_run.has_asan && cg_run.findings) /* the run ends before LeakSanitizer's turn */
        cg_leaks_report(false);
}

void cg_event_late_call(const struct cg_caller *caller) {
    cg_leaks_late_call(caller);
}

void cg_event_destructors_done(void) {
    cg_sweep_host(&(struct cg_call){0});
    if (cg_run.uses_cuda)
        cg_leaks_report(true);
}

void cg_event_forked(void) {
    cg_traps_after_fork();
    cg_cuda_blocks_after_fork();
    cg_pool_guards_after_fork();
    cg_tensors_after_fork();
    cg_tensor_slack_after_fork();
    cg_flights_after_fork();
    cg_requests_end_all();
    cg_watch_after_fork();
}

bool cg_event_trapped(const struct cg_crash *trap, const siginfo_t *info) {
    if (trap->has_address) {
        cg_flights_note_fault(trap);
        return cg_traps_explain_fault(trap);
    }
    struct cg_watchpoint fired;
    if (!cg_watchpoint_has_fired(info, &fired))
        return info->si_code == TRAP_TRACE && cg_traps_explain_step(trap);
    if (fired.rank)
        cg_flights_note_hit(trap, &fired);
    else if (fired.owner)
        cg_traps_explain_hit(trap, fired);
    cg_traps_explain_step(trap); /* of two signals from one instruction, only one may come */
    return true;
}

bool cg_event_bad_access(const struct cg_crash *crash) {
    return cg_access_explain_fault(crash->context, &crash->access);
}

void cg_event_crashed(const struct cg_crash *crash) {
    if (crash->has_address && cg_stack_top_explain(crash->context, crash->access.start))
        return;
    /* Damage first: a runaway loop faults far from the block that it started in. */
    const struct cg_call call = {.entry = "the crash", .site = cg_site_of_signal(crash->context)};
    bool has_damage = cg_crash_find_damaged_local(crash);
    has_damage |= cg_sweep_host(&call) == CG_BROKEN;
    cg_flights_drop_all();
    if (!has_damage && !cg_crash_explain_fault(crash))
        cg_crash_write_note(crash);
}

void cg_event_asan_reported(const struct cg_asan_error *error) {
    cg_access_report_asan(error);
}
