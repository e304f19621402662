#include "entry/monitor.h"

#include "base/os.h"
#include "check/hang.h"
#include "report/output.h"
#include <pthread.h>
#include <signal.h>

enum {
    PERIOD_US = 250000
};

static void *run(void *tick) {
    pthread_setname_np(pthread_self(), "cuguard");
    for (;;) {
        cg_sleep_us(PERIOD_US);
        cg_hang_look();
        ((void (*)(void))tick)();
    }
    return NULL;
}

void cg_monitor_start(void (*tick)(void)) {
    /* The program's signals must keep going to its own threads. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, (void *)tick) == 0)
        pthread_detach(thread);
    else
        cg_output_line(
            "WARNING: cannot start a thread, so there will be no census and no note of a hang.");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}
