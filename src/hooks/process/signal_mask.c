#include "hooks/process/signal_mask.h"

#include "asan/asan.h"
#include "base/options.h"
#include "os/arch.h"
#include "os/exports.h"
#include "os/os.h"
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define BIT(number) (1ULL << ((number)-1))
#define MARK 0x6375677561726400ULL

CG_THREAD_LOCAL struct cg_belief cg_belief;

/* If libc comes first, the program's calls are not seen, and no belief could be kept. */
static bool is_ahead_of_libc(void) {
    static _Atomic int place;
    if (!place)
        place = cg_earlier_module_with("sigrelse") ? -1 : 1;
    return place > 0;
}

static uint64_t traps(void) {
    bool has_traps =
        cg_options.exact ||
        (!cg_asan_is_present() && (cg_options.traps != CG_TRAPS_OFF || *cg_options.pinpoint_site));
    return has_traps && is_ahead_of_libc() ? BIT(SIGSEGV) | BIT(SIGTRAP) : 0;
}

bool cg_signal_may_be_trap(int number) {
    return traps() & BIT(number);
}

/* The kernel uses only this word of a mask. */
static uint64_t bits_of(const sigset_t *mask) {
    return mask->__val[0];
}

uint64_t cg_signal_mask_strip(sigset_t *mask) {
    uint64_t had = bits_of(mask) & traps();
    mask->__val[0] &= ~had;
    return had;
}

static uint64_t change_really(int how, uint64_t bits) {
    CG_KEEP_ERRNO;
    uint64_t old = 0;
    syscall(SYS_rt_sigprocmask, how, &bits, &old, sizeof bits);
    return old;
}

void cg_signal_mask_admit_traps(uint64_t also_believed) {
    uint64_t real = change_really(SIG_BLOCK, 0);
    cg_belief.blocked |= (real | also_believed) & traps();
    cg_belief.beside = real & ~traps();
    if (real & traps())
        change_really(SIG_UNBLOCK, traps());
}

/* Go, for one, blocks signals through libc and unblocks them by itself. */
static uint64_t checked_belief(void) {
    if (cg_belief.blocked && (change_really(SIG_BLOCK, 0) & ~traps()) != cg_belief.beside)
        cg_belief.blocked = 0;
    return cg_belief.blocked;
}

void cg_signal_mask_make_real(void) {
    if (checked_belief())
        change_really(SIG_BLOCK, cg_belief.blocked);
}

/* The belief changes first, since a pending signal comes as soon as the mask does. */
static int change_mask(__typeof__(sigprocmask) *next, int how, const sigset_t *set, sigset_t *old) {
    uint64_t before = checked_belief();
    sigset_t given = {{set ? bits_of(set) : 0}}, unwanted;
    if (set && how == SIG_UNBLOCK)
        cg_belief.blocked &= ~bits_of(&given);
    else if (set && (how == SIG_BLOCK || how == SIG_SETMASK))
        cg_belief.blocked = cg_signal_mask_strip(&given) | (how == SIG_BLOCK ? before : 0);
    old = old ? old : &unwanted;
    int result = next(how, set ? &given : NULL, old);
    if (cg_belief.blocked || (result == 0 && bits_of(old) & traps()))
        cg_signal_mask_admit_traps(0);
    if (result == 0)
        old->__val[0] |= before;
    return result;
}

CG_EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old) {
    return change_mask(CG_NEXT(sigprocmask), how, set, old);
}

CG_EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old) {
    return change_mask(CG_NEXT(pthread_sigmask), how, set, old);
}

/* The old ways to unblock, whose forms in libc do not call the two above. */
CG_EXPORT int sigrelse(int number) {
    sigset_t only = {0};
    return sigaddset(&only, number) ? -1 : sigprocmask(SIG_UNBLOCK, &only, NULL);
}

CG_EXPORT int sigsetmask(int bits) {
    sigset_t mask = {{(unsigned)bits}};
    return sigprocmask(SIG_SETMASK, &mask, &mask) ? -1 : (int)bits_of(&mask);
}

/* Where libc saves the real mask, the belief goes in its last word, which nothing else uses. */
static unsigned long *note_in(sigset_t *saved) {
    return &saved->__val[CG_COUNT(saved->__val) - 1];
}

static void save_belief(sigset_t *saved, uint64_t blocked) {
    *note_in(saved) = MARK ^ blocked;
}

static void restore_belief(sigset_t *saved) {
    uint64_t noted = *note_in(saved) ^ MARK;
    cg_belief.blocked = noted & ~traps() ? 0 : noted;
    if (bits_of(saved) & traps())
        save_belief(saved, cg_belief.blocked |= cg_signal_mask_strip(saved));
    cg_belief.beside = bits_of(saved) & ~(BIT(SIGKILL) | BIT(SIGSTOP));
}

void cg_signal_mask_jump(struct __jmp_buf_tag *buffer) {
    if (buffer->__mask_was_saved)
        restore_belief(&buffer->__saved_mask);
}

/* These return twice or never, so a wrapper may leave no frame. */
#define ROUTE(name, ...)                                                                           \
    CG_HIDDEN void *cg_route_##name(__VA_ARGS__);                                                  \
    CG_DEFINE_ROUTED_JUMP(name, cg_route_##name);                                                  \
    void *cg_route_##name(__VA_ARGS__)

ROUTE(__sigsetjmp, struct __jmp_buf_tag *buffer, int saves_mask) {
    if (saves_mask)
        save_belief(&buffer->__saved_mask, checked_belief());
    return (void *)CG_NEXT(__sigsetjmp);
}

ROUTE(getcontext, ucontext_t *saved) {
    save_belief(&saved->uc_sigmask, cg_belief.blocked);
    return (void *)CG_NEXT(getcontext);
}

ROUTE(setcontext, ucontext_t *target) {
    restore_belief(&target->uc_sigmask);
    return (void *)CG_NEXT(setcontext);
}

ROUTE(swapcontext, ucontext_t *saved, ucontext_t *target) {
    save_belief(&saved->uc_sigmask, cg_belief.blocked);
    restore_belief(&target->uc_sigmask);
    return (void *)CG_NEXT(swapcontext);
}

/* One that comes though the interrupted mask has it was let in by ppoll or its like. */
bool cg_signal_mask_defer(siginfo_t *info, ucontext_t *context) {
    int number = info->si_signo;
    if (info->si_code > 0 || !(cg_belief.blocked & BIT(number) & ~bits_of(&context->uc_sigmask)))
        return false;
    CG_KEEP_ERRNO;
    change_really(SIG_BLOCK, BIT(number));
    sigaddset(&context->uc_sigmask, number);
    if (info->si_code == SI_TKILL)
        syscall(SYS_rt_tgsigqueueinfo, getpid(), cg_thread_id(), number, info);
    else /* This reaches the whole process. Only under its own id may a thread keep the sender. */
        syscall(SYS_rt_sigqueueinfo, cg_thread_id(), number, info);
    return true;
}

bool cg_signal_mask_blocks(int number, const ucontext_t *context) {
    return cg_belief.blocked & BIT(number) &&
           (bits_of(&context->uc_sigmask) & ~traps()) == cg_belief.beside;
}

/* Once a pending one is taken, traps can come again. */
static int after_wait(int result) {
    if (cg_belief.blocked)
        cg_signal_mask_admit_traps(0);
    return result;
}

CG_EXPORT int sigwait(const sigset_t *set, int *number) {
    return after_wait(CG_NEXT(sigwait)(set, number));
}

CG_EXPORT int sigwaitinfo(const sigset_t *set, siginfo_t *info) {
    return after_wait(CG_NEXT(sigwaitinfo)(set, info));
}

CG_EXPORT int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *limit) {
    return after_wait(CG_NEXT(sigtimedwait)(set, info, limit));
}

/* The kernel has the whole truth meanwhile, and each handler forms its belief from that. */
CG_EXPORT int sigsuspend(const sigset_t *mask) {
    cg_signal_mask_make_real();
    cg_belief.blocked = 0;
    int result = CG_NEXT(sigsuspend)(mask);
    cg_signal_mask_admit_traps(0);
    return result;
}
