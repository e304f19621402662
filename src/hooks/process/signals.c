#include "hooks/process/process.h"

#include "asan/asan.h"
#include "canary/stack_top.h"
#include "hooks/process/ending.h"
#include "hooks/process/fatal.h"
#include "hooks/process/signal_mask.h"
#include "os/exports.h"
#include "os/os.h"
#include "report/summary.h"
#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

/* glibc's own, which no sanitizer intercepts. */
extern int __sigaction(int number, const struct sigaction *action, struct sigaction *old);

static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};

/* What the program believes to be installed. A new action goes to the next of a few slots, so that
 * a handler in another thread never reads one that is half written. */
static struct disposition {
    struct sigaction slots[4];
    _Atomic unsigned writes;
    struct sigaction *_Atomic current;
    sighandler_t initial;
} dispositions[CG_COUNT(fatal_signals)];

static struct disposition *disposition_of(int number) {
    for (size_t i = 0; i < CG_COUNT(fatal_signals); i++)
        if (fatal_signals[i] == number && dispositions[i].current)
            return &dispositions[i];
    return NULL;
}

static bool has_handler(const struct sigaction *action) {
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static bool is_asans(const struct disposition *disposition, const struct sigaction *action) {
    return cg_asan_is_present() && action->sa_handler == disposition->initial;
}

static void on_signal(int number, siginfo_t *info, void *context);

/* Ours runs with the program's mask and on the stack that it chose, so its handler finds both. */
static int install(struct disposition *disposition, int number, const struct sigaction *wanted) {
    struct sigaction *slot =
        &disposition->slots[disposition->writes++ % CG_COUNT(disposition->slots)];
    *slot = *wanted;
    disposition->current = slot;
    if (number == SIGSEGV)
        cg_run.handles_faults = has_handler(slot) && !is_asans(disposition, slot);
    if (slot->sa_handler == SIG_IGN)
        return __sigaction(number, slot, NULL); /* exec must inherit it */

    struct sigaction ours =
        has_handler(slot) ? *slot : (struct sigaction){.sa_flags = SA_ONSTACK | SA_NODEFER};
    cg_signal_mask_admit_traps(&ours.sa_mask);
    ours.sa_sigaction = on_signal;
    ours.sa_flags = (int)((ours.sa_flags | SA_SIGINFO) & ~SA_RESETHAND);
    return __sigaction(number, &ours, NULL);
}

static void run_program_handler(struct disposition *disposition, int number, siginfo_t *info,
                                void *context) {
    struct sigaction action = *disposition->current;
    if (action.sa_flags & SA_RESETHAND)
        install(disposition, number, &(struct sigaction){.sa_handler = SIG_DFL});
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(number, info, context);
    else
        action.sa_handler(number);
}

/* The signal comes again once this handler returns, with the registers that a core dump should
 * show. */
static void die_of(int number, siginfo_t *info) {
    cg_signals_block_all();
    __sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if (syscall(SYS_rt_tgsigqueueinfo, getpid(), cg_thread_id(), number, info) != 0)
        raise(number);
}

static void on_signal(int number, siginfo_t *info, void *context) {
    cg_stack_top_repair();
    int saved = errno;
    if (cg_fatal_is_own_trap(number, info, context))
        return;
    cg_ending_yield();
    struct disposition *disposition = disposition_of(number);
    if (!has_handler(disposition->current)) {
        cg_fatal_signal(number, info, context);
        die_of(number, info);
        return;
    }
    cg_fatal_before_handler(number, info, context, is_asans(disposition, disposition->current));
    errno = saved;
    run_program_handler(disposition, number, info, context);
    cg_fatal_after_handler(number, context);
}

static int pass_on(int number, const struct sigaction *action, struct sigaction *old) {
    struct sigaction given = action ? *action : (struct sigaction){0};
    cg_signal_mask_admit_traps(&given.sa_mask);
    return CG_NEXT(sigaction)(number, action ? &given : NULL, old);
}

CG_EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    struct disposition *disposition = disposition_of(number);
    if (!disposition)
        return pass_on(number, action, old);
    struct sigaction before = *disposition->current;
    /* A handler installed behind our back may have been told of ours, and now hands it back. */
    bool is_ours = action && action->sa_sigaction == on_signal;
    int result = action ? install(disposition, number, is_ours ? &before : action) : 0;
    if (old)
        *old = before;
    return result;
}

static sighandler_t set_handler(__typeof__(signal) *next, int number, sighandler_t handler,
                                unsigned flags) {
    struct disposition *disposition = disposition_of(number);
    if (!disposition || handler == SIG_ERR)
        return next(number, handler);
    sighandler_t old = disposition->current->sa_handler;
    const struct sigaction wanted = {.sa_handler = handler, .sa_flags = (int)flags};
    return install(disposition, number, &wanted) == 0 ? old : SIG_ERR;
}

CG_EXPORT sighandler_t signal(int number, sighandler_t handler) {
    return set_handler(CG_NEXT(signal), number, handler, SA_RESTART);
}

/* What signal() means in strict ISO C. */
CG_EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler) {
    return set_handler(CG_NEXT(__sysv_signal), number, handler, SA_RESETHAND | SA_NODEFER);
}

void cg_signals_start(void) {
    for (size_t i = 0; i < CG_COUNT(fatal_signals); i++) {
        struct sigaction existing;
        if (__sigaction(fatal_signals[i], NULL, &existing) != 0)
            continue;
        dispositions[i].initial = existing.sa_handler;
        install(&dispositions[i], fatal_signals[i], &existing);
    }
}
