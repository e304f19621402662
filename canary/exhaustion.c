#include "canary/exhaustion.h"

#include "os/os.h"
#include "os/thread.h"
#include "report/report.h"
#include "unwind/unwind.h"
#include <unistd.h>

/* A call, a leaf's red zone or a stack probe may touch this far below sp. */
enum {
    REACH_BELOW_SP = 64 * 1024,
    TALLIED_FUNCTIONS = 32
};

struct tally {
    uintptr_t function;
    size_t bytes, frames;
};

/* A newcomer replaces the smallest, so that a deep recursion or a huge frame always stays. */
static void count_frame(struct tally *tallies, const struct cg_cursor *frame) {
    struct tally *place = tallies;
    for (struct tally *tally = tallies;
         tally < tallies + TALLIED_FUNCTIONS && place->function != frame->function; tally++)
        if (tally->function == frame->function || tally->bytes < place->bytes)
            place = tally;
    if (place->function != frame->function)
        *place = (struct tally){.function = frame->function};
    place->bytes += frame->cfa - frame->sp;
    place->frames++;
}

static cg_site stack_from(const void *context, uintptr_t function) {
    struct cg_cursor frame;
    cg_unwind_from_signal(&frame, context);
    while (frame.function != function && cg_unwind_step(&frame))
        ;
    return cg_unwind_site(&frame, 0);
}

bool cg_exhaustion_explain(const void *context, uintptr_t address) {
    const struct cg_thread *self = cg_this_thread;
    if (!self || !self->stack_high)
        return false;
    size_t limit = cg_thread_stack_bytes(self);
    uintptr_t sp = cg_context_sp(context);
    if (address > self->stack_high - limit + cg_page_size() || address + REACH_BELOW_SP < sp)
        return false;

    /* A coroutine's stack lies below the limit too, but its frames never lead back into the
     * thread's. */
    struct tally tallies[TALLIED_FUNCTIONS] = {0};
    bool leads_back = false;
    struct cg_cursor frame;
    cg_unwind_from_signal(&frame, context);
    do {
        if (frame.cfa <= frame.sp)
            continue;
        count_frame(tallies, &frame);
        leads_back |= frame.cfa > self->stack_high - limit && frame.cfa <= self->stack_high;
    } while (cg_unwind_step(&frame));
    if (!leads_back)
        return false;

    const struct tally *worst = tallies;
    for (const struct tally *tally = tallies; tally < tallies + TALLIED_FUNCTIONS; tally++)
        if (tally->bytes > worst->bytes)
            worst = tally;
    const struct cg_finding finding = {
        .origin = CG_ORIGIN_HOST,
        .strength = CG_PROVEN,
        .problem = CG_STACK_EXHAUSTED,
        .at = stack_from(context, worst->function),
        .stack = {limit, worst->bytes, worst->frames, self->id == getpid()}};
    cg_report(&finding);
    return true;
}
