#include "os/attempt.h"

#include "os/exports.h"
#include "os/os.h"
#include <setjmp.h>

static CG_THREAD_LOCAL jmp_buf *volatile way_out;

bool cg_attempt(void (*reader)(void *argument), void *argument) {
    jmp_buf here;
    jmp_buf *outer = way_out;
    if (_setjmp(here)) {
        way_out = outer;
        return false;
    }
    way_out = &here;
    reader(argument);
    way_out = outer;
    return true;
}

void cg_attempt_give_up(const ucontext_t *context) {
    if (!way_out)
        return;
    cg_signals_restore(context->uc_sigmask.__val[0]);
    CG_LIBC(_longjmp)(*way_out, 1);
}
