#include "hooks/process/process.h"

#include "asan/asan.h"
#include "canary/stack_top.h"
#include "hooks/process/ending.h"
#include "hooks/process/fatal.h"
#include "hooks/process/signal_mask.h"
#include "hooks/process/termination.h"
#include "os/attempt.h"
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

static const struct sigaction without_handler = {
    .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART};

/* Ours runs with the program's mask and on the stack that it chose, so its handler finds both. */
static int install(struct disposition *disposition, int number, const struct sigaction *wanted) {
    if (!has_handler(wanted) && cg_process_may_share_memory())
        return __sigaction(number, wanted, NULL); /* as Python's subprocess does before exec */
    struct sigaction *slot =
        &disposition->slots[disposition->writes++ % CG_COUNT(disposition->slots)];
    *slot = *wanted;
    disposition->current = slot;
    if (number == SIGSEGV)
        cg_run.handles_faults = has_handler(slot) && !is_asans(disposition, slot);
    if (slot->sa_handler == SIG_IGN && !cg_signal_may_be_trap(number))
        return __sigaction(number, slot, NULL);

    struct sigaction ours = has_handler(slot) ? *slot : without_handler;
    cg_signal_mask_strip(&ours.sa_mask);
    if (cg_signal_may_be_trap(number))
        ours.sa_flags |= SA_NODEFER;
    ours.sa_sigaction = on_signal;
    ours.sa_flags = (int)((ours.sa_flags | SA_SIGINFO) & ~SA_RESETHAND);
    return __sigaction(number, &ours, NULL);
}

static void run_program_handler(struct disposition *disposition, int number, siginfo_t *info,
                                void *context) {
    struct sigaction action = *disposition->current;
    if (action.sa_flags & SA_RESETHAND)
        install(disposition, number, &(struct sigaction){.sa_handler = SIG_DFL});
    if (!(action.sa_flags & SA_NODEFER))
        sigaddset(&action.sa_mask, number);
    cg_signal_mask_admit_traps(cg_signal_mask_strip(&action.sa_mask));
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

/* The kernel lets no fault be blocked or ignored. */
static void deliver(int number, siginfo_t *info, void *context) {
    int saved = errno;
    struct disposition *disposition = disposition_of(number);
    bool is_fault = info->si_code > 0;
    if (!is_fault && disposition->current->sa_handler == SIG_IGN)
        return;
    cg_ending_yield();
    if (!has_handler(disposition->current) ||
        (is_fault && cg_signal_mask_blocks(number, context))) {
        cg_fatal_signal(number, info, context);
        die_of(number, info);
        return;
    }
    cg_fatal_before_handler(number, info, context, is_asans(disposition, disposition->current));
    errno = saved;
    run_program_handler(disposition, number, info, context);
    cg_fatal_after_handler(number, context);
}

static void on_signal(int number, siginfo_t *info, void *context) {
    cg_stack_top_repair();
    if ((number == SIGSEGV || number == SIGBUS) && info->si_code > 0)
        cg_attempt_give_up(context);
    const struct cg_belief interrupted = cg_belief;
    int saved = errno;
    bool is_own = cg_fatal_is_own_trap(number, info, context);
    errno = saved;
    cg_belief = interrupted;
    if (!is_own && !cg_signal_mask_defer(info, context))
        deliver(number, info, context);
    cg_belief = interrupted;
}

/* The handlers of all other signals. The kernel keeps their flags and masks, and passes three
 * arguments whatever the flags. */
typedef void any_handler(int number, siginfo_t *info, void *context);
static any_handler *_Atomic other_handlers[NSIG];

static void on_other_signal(int number, siginfo_t *info, void *context) {
    const struct cg_belief interrupted = cg_belief;
    cg_signal_mask_admit_traps(0);
    cg_termination_stand_in(number); /* after SA_RESETHAND */
    other_handlers[number](number, info, context);
    cg_belief = interrupted;
}

/* Returns the handler that on_other_signal stood for until now. */
static any_handler *wrap(int number, struct sigaction *action) {
    if (number <= 0 || number >= NSIG || !cg_signal_may_be_trap(SIGSEGV))
        return NULL;
    if (!has_handler(action) || action->sa_handler == SIG_ERR ||
        action->sa_sigaction == on_other_signal)
        return other_handlers[number];
    any_handler *handler = action->sa_sigaction;
    action->sa_sigaction = on_other_signal;
    return atomic_exchange(&other_handlers[number], handler);
}

static void unwrap(int number, struct sigaction *action, any_handler *wrapped) {
    cg_termination_hide(number, action);
    if (action->sa_sigaction == on_other_signal)
        action->sa_sigaction = wrapped;
}

static int pass_on(int number, const struct sigaction *action, struct sigaction *old) {
    struct sigaction given = action ? *action : (struct sigaction){0};
    any_handler *wrapped = wrap(number, &given);
    int result = CG_NEXT(sigaction)(number, action ? &given : NULL, old);
    if (result == 0 && old)
        unwrap(number, old, wrapped);
    if (result == 0 && action)
        cg_termination_stand_in(number);
    return result;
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
    struct sigaction wanted = {.sa_handler = handler, .sa_flags = (int)flags};
    if (!disposition || handler == SIG_ERR) {
        any_handler *wrapped = wrap(number, &wanted);
        struct sigaction old = {.sa_handler = next(number, wanted.sa_handler)};
        unwrap(number, &old, wrapped);
        cg_termination_stand_in(number);
        return old.sa_handler;
    }
    sighandler_t old = disposition->current->sa_handler;
    return install(disposition, number, &wanted) == 0 ? old : SIG_ERR;
}

CG_EXPORT sighandler_t signal(int number, sighandler_t handler) {
    return set_handler(CG_NEXT(signal), number, handler, SA_RESTART);
}

/* What signal() means in strict ISO C. */
CG_EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler) {
    return set_handler(CG_NEXT(__sysv_signal), number, handler, SA_RESETHAND | SA_NODEFER);
}

static void set_ignored_traps(bool is_real) {
    for (size_t i = 0; i < CG_COUNT(fatal_signals); i++) {
        const struct sigaction *action = dispositions[i].current;
        if (action && action->sa_handler == SIG_IGN && cg_signal_may_be_trap(fatal_signals[i]))
            __sigaction(fatal_signals[i], is_real ? action : &without_handler, NULL);
    }
}

void cg_signals_bequeath(void) {
    cg_signal_mask_make_real();
    set_ignored_traps(true);
}

void cg_signals_take_back(void) {
    set_ignored_traps(false);
    if (cg_belief.blocked)
        cg_signal_mask_admit_traps(0);
}

void cg_signals_start(void) {
    for (size_t i = 0; i < CG_COUNT(fatal_signals); i++) {
        struct sigaction existing;
        if (__sigaction(fatal_signals[i], NULL, &existing) != 0)
            continue;
        unwrap(fatal_signals[i], &existing, other_handlers[fatal_signals[i]]);
        dispositions[i].initial = existing.sa_handler;
        install(&dispositions[i], fatal_signals[i], &existing);
    }
}
