#include "check/access/crash.h"

#include "canary/exhaustion.h"
#include "canary/locals.h"
#include "os/module.h"
#include "unwind/unwind.h"

#include "check/access/access.h"
#include "model/resolve.h"

#include "report/report.h"

static bool explain_bad_return(const struct cg_crash *crash) {
    enum cg_bad_return bad = cg_context_bad_return(crash->context, crash->signal,
                                                   crash->access.start, crash->has_address);
    if (bad == CG_RETURN_NOT_TO_BLAME)
        return false;
    /* After a call through a bad pointer, the top of the stack is a sound return address. */
    struct cg_module module;
    if (CG_CALL_PUSH_BYTES != 0 && bad == CG_RETURN_JUST_TAKEN &&
        cg_module_of(*(const uintptr_t *)cg_context_sp(crash->context), &module))
        return false;
    cg_site site = bad == CG_RETURN_AT_PC ? cg_site_of_pc(cg_context_pc(crash->context) + 1) : 0;
    cg_report(&(struct cg_finding){.problem = CG_RETURNED_TO_GARBAGE,
                                   .origin = CG_ORIGIN_HOST,
                                   .strength = CG_PROVEN,
                                   .at = site});
    return true;
}

bool cg_crash_find_damaged_local(const struct cg_crash *crash) {
    struct cg_cursor frame;
    cg_unwind_from_signal(&frame, crash->context);
    struct cg_caller interrupted = {.pc = frame.pc + 1, .sp = frame.sp};
    cg_unwind_register(&frame, CG_REGISTER_FP, &interrupted.fp);
    return !cg_locals_check(&interrupted, NULL);
}

bool cg_crash_explain_fault(const struct cg_crash *crash) {
    if (!crash->is_fault)
        return false;
    if (explain_bad_return(crash))
        return true;
    return crash->has_address && (cg_exhaustion_explain(crash->context, crash->access.start) ||
                                  cg_access_explain_fault(crash->context, &crash->access));
}

/* Every sound stack ends in a frame of some module. */
static bool stack_ends_in_garbage(const void *context) {
    struct cg_cursor frame;
    cg_unwind_from_signal(&frame, context);
    while (cg_unwind_step(&frame)) {
    }
    return !frame.function;
}

void cg_crash_write_note(const struct cg_crash *crash) {
    struct cg_finding note = {
        .problem = CG_CRASH,
        .origin = crash->is_in_driver || !crash->is_fault ? CG_ORIGIN_UNKNOWN : CG_ORIGIN_HOST,

        .entry = crash->is_in_driver ? "cuda" : NULL,
        .at = cg_site_of_signal(crash->context),
        .access = crash->access,
        .crash = {.has_address = crash->has_address,
                  .has_garbled_stack = stack_ends_in_garbage(crash->context)},
    };
    if (crash->has_address)
        note.buffer = cg_block_at(crash->access.start);
    cg_report(&note);
}
