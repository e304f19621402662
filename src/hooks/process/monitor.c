#include "hooks/process/monitor.h"

#include "events/events.h"
#include "hooks/process/signal_mask.h"
#include "os/os.h"
#include "os/thread.h"
#include "report/output/output.h"
#include <pthread.h>
#include <signal.h>

enum {
    PERIOD_US = 250000
};

static sigset_t program_mask;

static bool has_company(void) {
    for (const struct cg_thread *thread = cg_threads(); thread; thread = thread->next)
        if (thread != cg_this_thread && thread->state == CG_THREAD_RUNNING &&
            !cg_thread_is_gone(thread->id))
            return true;
    return false;
}

/* After main's pthread_exit, libc calls exit in whichever thread ends last. */
static void *run(void *unused) {
    pthread_setname_np(pthread_self(), "cuguard");
    for (cg_sleep_us(PERIOD_US); has_company(); cg_sleep_us(PERIOD_US))
        cg_event_tick();
    pthread_sigmask(SIG_SETMASK, &program_mask, NULL);
    return unused;
}

void cg_monitor_start(void) {
    /* The program's signals must keep going to its own threads. */
    sigset_t all;
    sigfillset(&all);
    if (!cg_signal_may_be_trap(SIGSEGV)) /* else it is blocked only in belief */
        sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &all, &program_mask);
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, NULL) == 0)
        pthread_detach(thread);
    else
        cg_output_line(
            "WARNING: cannot start a thread, so there will be no census and no note of a hang.");
    pthread_sigmask(SIG_SETMASK, &program_mask, NULL);
}
