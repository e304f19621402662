#include "hooks/process/fatal.h"

#include "events/events.h"
#include "hooks/cuda/start.h"
#include "hooks/libc/fortify.h"
#include "hooks/process/process.h"
#include "model/resolve.h"
#include "os/os.h"
#include "os/thread.h"
#include "report/report.h"
#include "report/summary.h"
#include "unwind/unwind.h"
#include <stdlib.h>

/* The fault that the program's handler was last given. */
struct handled {
    struct cg_crash crash;
    uintptr_t pc, sp;
    bool has_returned;
};

static struct cg_crash crash_from(int number, const siginfo_t *info, const void *context) {
    static const enum cg_access_kind kinds[] = {[CG_FAULT_UNKNOWN] = CG_ACCESS_UNKNOWN,
                                                [CG_FAULT_READ] = CG_ACCESS_READ,
                                                [CG_FAULT_WRITE] = CG_ACCESS_WRITE};
    struct cg_crash crash = {number, context, .is_fault = info->si_code > 0,
                             .is_in_driver = cg_driver_call_is_active()};
    crash.has_address =
        crash.is_fault && info->si_code != SI_KERNEL && (number == SIGSEGV || number == SIGBUS);
    if (crash.has_address)
        crash.access = (struct cg_access){(uintptr_t)info->si_addr, 0,
                                          kinds[cg_context_fault_access(context)]};
    return crash;
}

bool cg_fatal_is_own_trap(int number, const siginfo_t *info, const void *context) {
    if (number == SIGSEGV ? info->si_code != SEGV_ACCERR : number != SIGTRAP)
        return false;
    const struct cg_crash crash = crash_from(number, info, context);
    CG_KEEP_ERRNO;
    return cg_event_trapped(&crash, info);
}

static struct handled *last_handled(void) {
    return cg_thread_storage_if_made(CG_SLOT_FAULT);
}

/* The handler may have been left by a jump or an exception; then its context is gone. */
static bool is_inside_handler(const struct handled *handled) {
    if (!handled || !handled->pc || handled->has_returned)
        return false;
    struct cg_cursor frame;
    cg_unwind_here(&frame);
    while (cg_unwind_step(&frame))
        if (frame.is_interrupted && frame.pc == handled->pc && frame.sp == handled->sp)
            return true;
    return false;
}

static bool resumes_at(const struct handled *handled, const void *context) {
    return handled && handled->pc == cg_context_pc(context) &&
           handled->sp == cg_context_sp(context);
}

static void explain(const struct cg_crash *crash) {
    static CG_THREAD_LOCAL bool has_explained; /* also bounds a crash of our own */
    if (has_explained || cg_process_is_bystander())
        return;
    has_explained = true;
    cg_run.fatal_signal = crash->signal;
    if (crash->signal != SIGABRT || !cg_fortify_explain_abort(crash->context))
        cg_event_crashed(crash);
    cg_report_finish();
}

void cg_fatal_before_handler(int number, const siginfo_t *info, const void *context,
                             bool is_asans) {
    struct cg_crash crash = crash_from(number, info, context);
    /* ASan never recovers, and knows nothing of CUDA's memory. */
    if (is_asans && crash.has_address && cg_event_bad_access(&crash))
        cg_report_finish();
    struct handled *handled = cg_thread_storage(CG_SLOT_FAULT, sizeof *handled);
    if (handled && !is_asans && (crash.is_fault || !is_inside_handler(handled)))
        *handled = (struct handled){crash, cg_context_pc(context), cg_context_sp(context), false};
}

static bool was_raised_by_abort(const void *context) {
    enum {
        FRAMES_INSIDE_ABORT = 6
    };
    struct cg_cursor frame;
    cg_unwind_from_signal(&frame, context);
    for (int i = 0; i < FRAMES_INSIDE_ABORT && cg_unwind_step(&frame); i++)
        if (frame.function == (uintptr_t)abort)
            return true;
    return false;
}

void cg_fatal_after_handler(int number, const void *context) {
    struct handled *handled = last_handled();
    if (!resumes_at(handled, context))
        return;
    handled->has_returned = true;
    /* abort goes on to the default action by a route of its own, and no handler can make device
     * memory readable. */
    if (number == SIGABRT && was_raised_by_abort(context))
        explain(&handled->crash);
    struct cg_place place;
    if (handled->crash.has_address && cg_resolve_quickly(handled->crash.access.start, &place) &&
        place.block.space == CG_SPACE_DEVICE)
        explain(&handled->crash);
}

void cg_fatal_signal(int number, const siginfo_t *info, const void *context) {
    struct cg_crash crash = crash_from(number, info, context);
    const struct handled *handled = crash.is_fault ? NULL : last_handled();
    if (handled && is_inside_handler(handled)) {
        crash = handled->crash;
    } else if (handled && resumes_at(handled, context)) {
        /* Raised in the handler, and blocked until it returned. */
        crash = handled->crash;
        crash.context = context;
    }
    explain(&crash);
    cg_report_finish();
}

void cg_fatal_exit(void) {
    const struct handled *handled = last_handled();
    if (is_inside_handler(handled))
        explain(&handled->crash);
}
