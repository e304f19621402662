#include "hooks/process/signal_mask.h"

#include "base/options.h"
#include "os/exports.h"

CG_THREAD_LOCAL bool cg_believes_faults_blocked;

void cg_signal_mask_admit_traps(sigset_t *mask) {
    if (cg_options.exact)
        sigdelset(mask, SIGSEGV);
}

static int change_mask(__typeof__(sigprocmask) *next, int how, const sigset_t *set, sigset_t *old) {
    if (!cg_options.exact)
        return next(how, set, old);
    sigset_t given = set ? *set : (sigset_t){0};
    bool names_faults = sigismember(&given, SIGSEGV);
    if (how != SIG_UNBLOCK)
        cg_signal_mask_admit_traps(&given);
    int result = next(how, set ? &given : NULL, old);
    if (result == 0 && old && cg_believes_faults_blocked)
        sigaddset(old, SIGSEGV);
    if (result == 0 && set && (names_faults || how == SIG_SETMASK))
        cg_believes_faults_blocked = names_faults && how != SIG_UNBLOCK;
    return result;
}

CG_EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old) {
    return change_mask(CG_NEXT(sigprocmask), how, set, old);
}

CG_EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old) {
    return change_mask(CG_NEXT(pthread_sigmask), how, set, old);
}

void cg_signal_mask_prepare(void) {
    sigset_t mask;
    if (cg_options.exact && pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0)
        pthread_sigmask(SIG_SETMASK, &mask, NULL);
}
