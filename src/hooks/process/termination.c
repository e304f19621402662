#include "hooks/process/termination.h"

#include "base/lock.h"
#include "hooks/process/ending.h"
#include "hooks/process/process.h"
#include "os/arch.h"
#include "os/exports.h"
#include "os/os.h"
#include "report/report.h"
#include "report/summary.h"
#include "unwind/site.h"
#include <sched.h>
#include <unistd.h>

/* glibc's own, which no sanitizer intercepts. */
extern int __sigaction(int number, const struct sigaction *action, struct sigaction *old);
extern int __clone(int (*run)(void *), void *stack, int flags, void *argument, ...);

enum {
    PATIENCE_US = 3000000,
    STACK_BYTES = 256 * 1024,
    WATCHDOG_STACK_BYTES = 32 * 1024,
    INIT_PROCESS = 1 /* for which the default is to ignore them */
};

static const char *const names[] = {
    [SIGTERM] = "SIGTERM", [SIGINT] = "SIGINT",   [SIGHUP] = "SIGHUP",  [SIGUSR1] = "SIGUSR1",
    [SIGUSR2] = "SIGUSR2", [SIGALRM] = "SIGALRM", [SIGXCPU] = "SIGXCPU"};
static struct sigaction defaults[CG_COUNT(names)];
static atomic_bool has_started;

static int die_in_time(void *unused) {
    (void)unused;
    cg_sleep_us(PATIENCE_US);
    cg_die_of(cg_run.ending_signal);
}

/* The checks may wait for a lock or a full pipe. pthread_create is not for a signal handler. */
static bool start_watchdog(void) {
    static _Alignas(16) char stack[WATCHDOG_STACK_BYTES];
    return __clone(die_in_time, stack + sizeof stack,
                   CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM,
                   NULL) > 0;
}

static void conclude(const void *context) {
    cg_locks_excuse_thread();
    cg_process_will_be_killed(names[cg_run.ending_signal], cg_site_of_signal(context));
}

static void on_termination(int number, siginfo_t *info, void *context) {
    static _Alignas(16) char stack[STACK_BYTES];
    struct sigaction current;
    /* A handler that was installed behind our back may call the one that it replaced. */
    if (__sigaction(number, NULL, &current) != 0 || current.sa_sigaction != on_termination ||
        getpid() == INIT_PROCESS)
        return;
    (void)info;
    cg_signals_block_all();
    if (cg_process_may_share_memory() || !cg_report_is_open())
        cg_die_of(number);
    /* A launcher and a scheduler may each send one. */
    if (!atomic_compare_exchange_strong(&cg_run.ending_signal, &(int){0}, number))
        die_in_time(NULL);
    cg_ending_claim();
    if (start_watchdog())
        cg_call_on_stack(context, conclude, stack + sizeof stack);
    cg_die_of(number);
}

void cg_termination_stand_in(int number) {
    struct sigaction ours = {.sa_sigaction = on_termination,
                             .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    struct sigaction found;
    if (!has_started || (size_t)number >= CG_COUNT(names) || !names[number] ||
        __sigaction(number, NULL, &found) != 0 || found.sa_handler != SIG_DFL ||
        getpid() == INIT_PROCESS || cg_process_may_share_memory())
        return;
    defaults[number] = found;
    sigfillset(&ours.sa_mask);
    __sigaction(number, &ours, &found);
    if (found.sa_handler != SIG_DFL) /* another thread came between */
        __sigaction(number, &found, NULL);
}

void cg_termination_hide(int number, struct sigaction *action) {
    if (action->sa_sigaction == on_termination)
        *action = defaults[number];
}

void cg_termination_start(void) {
    /* If libc comes first, the program's calls are not seen, and the handler would show. */
    has_started = !cg_earlier_module_with("sigrelse");
    for (size_t number = 0; number < CG_COUNT(names); number++)
        cg_termination_stand_in((int)number);
}
