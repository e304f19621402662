#include "trap/step.h"

#include "os/arch.h"
#include "os/thread.h"

enum {
    MOST_TRAPS = 16, /* a scatter may touch that many */
    MOST_STEPS_WITH_LOADS = 16384
};

struct steps {
    struct cg_step latest;
    /* Signals that are due. A handler may step too, between a fault and its instruction. */
    unsigned begun;
    unsigned paused_count;
    struct cg_page_trap *paused[MOST_TRAPS];
};

void cg_step_begin(struct cg_page_trap *trap, struct cg_step step, void *context) {
    struct steps *steps = cg_thread_storage(CG_SLOT_STEPS, sizeof *steps);
    if (!CG_CAN_STEP || !steps || steps->paused_count == MOST_TRAPS ||
        (trap->kind == CG_TRAP_LOADS_AND_STORES && ++trap->steps > MOST_STEPS_WITH_LOADS)) {
        cg_page_trap_lift(trap);
        return;
    }
    cg_page_trap_pause(trap);
    steps->paused[steps->paused_count++] = trap;
    steps->latest = step;
    steps->begun += !cg_context_set_stepping(context, true);
}

bool cg_step_end(void *context, struct cg_step *step) {
    struct steps *steps = cg_thread_storage_if_made(CG_SLOT_STEPS);
    if (!steps || !steps->begun || !cg_context_set_stepping(context, false))
        return false;
    steps->begun--;
    while (steps->paused_count)
        cg_page_trap_resume(steps->paused[--steps->paused_count]);
    *step = steps->latest;
    return true;
}
