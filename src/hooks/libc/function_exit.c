/* What compilers call as functions begin and end, and the jumps that skip those ends. */
#include "canary/frames.h"
#include "canary/locals.h"
#include "events/events.h"
#include "hooks/process/signal_mask.h"
#include "os/arch.h"
#include "os/exports.h"
#include "report/report.h"
#include <setjmp.h>
#include <stdlib.h>

typedef void instrumentation(void *function, void *call_site);
CG_EXPORT instrumentation __cyg_profile_func_enter, __cyg_profile_func_exit;

/* Both pass the call on, since a profiler may want it too. */
void __cyg_profile_func_enter(void *function, void *call_site) {
    const struct cg_caller caller = CG_CALLER();
    cg_frame_enter((uintptr_t)function, &caller);
    CG_NEXT(__cyg_profile_func_enter)(function, call_site);
}

void __cyg_profile_func_exit(void *function, void *call_site) {
    const struct cg_caller caller = CG_CALLER();
    cg_frame_exit((uintptr_t)function, &caller, cg_event_function_returned);
    CG_NEXT(__cyg_profile_func_exit)(function, call_site);
}

/* The frame is smashed, so it is not unwound: our own return address is all that can be trusted. */
CG_EXPORT _Noreturn void __stack_chk_fail(void);
void __stack_chk_fail(void) {
    cg_report(&(struct cg_finding){.problem = CG_FRAME_SMASHED,
                                   .origin = CG_ORIGIN_HOST,
                                   .strength = CG_PROVEN,
                                   .detail = "stack protector",
                                   .at = cg_site_of_pc((uintptr_t)__builtin_return_address(0))});
    cg_report_finish();
    abort();
}

extern __typeof__(longjmp) __longjmp_chk;

#define JUMP(name)                                                                                 \
    CG_HIDDEN void *cg_route_##name(void *buffer, const void *value);                              \
    void *cg_route_##name(void *buffer, const void *value) {                                       \
        cg_signal_mask_jump(buffer);                                                               \
        (void)value;                                                                               \
        cg_locals_jump();                                                                          \
        return (void *)CG_NEXT(name);                                                              \
    }                                                                                              \
    CG_DEFINE_ROUTED_JUMP(name, cg_route_##name)

JUMP(longjmp);
JUMP(_longjmp);
JUMP(siglongjmp);
JUMP(__longjmp_chk);
