#include "cli/supervise.h"

#include "base/options.h"
#include "cli/support.h"
#include "cli/witness.h"
#include "os/search_path.h"
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SIGNAL_STATUS_BASE = 128
};

struct child {
    pid_t id;
    bool is_stopped;
    int asked_to_stop; /* the stop signal that this process got and has yet to obey, or 0 */
};

static sigset_t received;

/* Not by execvp, which hands a shell any file that the kernel refuses. */
_Noreturn void cg_become(char **command) {
    const char *name = command[0];
    char path[PATH_MAX];
    bool is_path = strchr(name, '/');
    if (!is_path && !cg_find_program(name, path, sizeof path))
        cg_fail(CG_STATUS_NOT_FOUND, "cannot run %s: command not found", name);
    char *own_id = cg_formatted("%d", getpid());
    setenv(CG_LAUNCHED_VARIABLE, own_id, true);
    free(own_id);
    execv(is_path ? name : path, command);
    int error = errno;
    cg_fail(error == ENOENT ? CG_STATUS_NOT_FOUND : CG_STATUS_CANNOT_RUN, "cannot run %s: %s%s",
            name, strerror(error), error == ENOEXEC ? ". A script needs a #! line." : "");
}

static void take_default_action(int number) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    sigprocmask(SIG_BLOCK, &only, NULL);
}

_Noreturn void cg_die_by(int signal_number) {
    prctl(PR_SET_DUMPABLE, 0);
    take_default_action(signal_number);
    _exit(SIGNAL_STATUS_BASE + signal_number); /* a container's first process survives that */
}

/* The child gets the signal mask and dispositions that this process was given. */
static pid_t start(char **command, const sigset_t *watched) {
    static bool has_taken_signals;
    static sigset_t given_mask;
    static sighandler_t given_action;
    if (!has_taken_signals) {
        has_taken_signals = true;
        sigprocmask(SIG_BLOCK, watched, &given_mask);
        given_action = signal(SIGCHLD, SIG_DFL); /* ignored, it would lose the status */
    }
    pid_t parent = getpid();
    pid_t child = fork();
    if (child < 0)
        cg_fail(CG_STATUS_CANNOT_RUN, "cannot run %s: %s", command[0], strerror(errno));
    if (child)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        raise(SIGKILL);
    signal(SIGCHLD, given_action);
    sigprocmask(SIG_SETMASK, &given_mask, NULL);
    cg_become(command);
}

static bool is_stop(int number) {
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

static bool would_end(int number) {
    struct sigaction action;
    return !is_stop(number) && number != SIGCONT && number != SIGCHLD && number != SIGWINCH &&
           number != SIGURG && sigaction(number, NULL, &action) == 0 &&
           action.sa_handler != SIG_IGN;
}

bool cg_was_told_to_end(void) {
    sigset_t pending;
    sigpending(&pending);
    for (int number = 1; number < NSIG; number++)
        if ((sigismember(&received, number) == 1 || sigismember(&pending, number) == 1) &&
            would_end(number))
            return true;
    return false;
}

static void pass_on(struct child *child, const struct signalfd_siginfo *info, bool was_to_group) {
    int number = (int)info->ssi_signo;
    sigaddset(&received, number);
    if (is_stop(number) || number == SIGCONT)
        child->asked_to_stop = number == SIGCONT ? 0 : number;
    bool has_arrived = was_to_group && getpgid(child->id) == getpgrp();
    if (number == SIGCHLD || has_arrived || (pid_t)info->ssi_pid == child->id)
        return;
    if (info->ssi_code == SI_QUEUE)
        sigqueue(child->id, number, (union sigval){.sival_ptr = (void *)(uintptr_t)info->ssi_ptr});
    else
        kill(child->id, number);
}

/* The witness is heard after each signal, and before the last look for one. So what is left in the
 * set was sent to the witness alone, and cannot hide a later signal. */
static void pass_on_pending(struct child *child, int signals, struct cg_witness *witness) {
    sigset_t to_group;
    sigemptyset(&to_group);
    cg_witness_hear(witness, &to_group);
    for (struct signalfd_siginfo info; read(signals, &info, sizeof info) == sizeof info;) {
        cg_witness_hear(witness, &to_group);
        pass_on(child, &info, sigismember(&to_group, (int)info.ssi_signo));
    }
}

static bool has_ended(struct child *child, int *status) {
    while (waitpid(child->id, status, WNOHANG | WUNTRACED | WCONTINUED) > 0) {
        if (WIFEXITED(*status) || WIFSIGNALED(*status))
            return true;
        child->is_stopped = WIFSTOPPED(*status);
    }
    return false;
}

/* Stops only after the child, which may first restore the terminal or refuse; and never for a stop
 * sent to the child alone, whose sender would not wake this process. */
static void follow_stop(struct child *child) {
    if (!child->is_stopped || !child->asked_to_stop)
        return;
    take_default_action(child->asked_to_stop);
    child->asked_to_stop = 0;
}

int cg_supervise(char **command, struct cg_channel *channel, bool may_run_again) {
    sigset_t all;
    sigfillset(&all);
    int signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
    if (signals < 0)
        cg_fail(CG_STATUS_CANNOT_RUN, "cannot watch for signals: %s", strerror(errno));
    struct child child = {.id = start(command, &all)};
    struct cg_witness witness = cg_witness_start(signals, command);
    /* The other end of a pipe must see it close when the program closes it. */
    if (!may_run_again)
        cg_close_all_but((int[]){STDERR_FILENO, signals, channel->descriptor, witness.descriptor},
                         4);

    int status = 0;
    while (!has_ended(&child, &status)) {
        follow_stop(&child);
        struct pollfd sources[] = {{.fd = signals, .events = POLLIN},
                                   {.fd = witness.descriptor, .events = POLLIN},
                                   {.fd = channel->descriptor, .events = POLLIN}};
        poll(sources, CG_COUNT(sources), -1);
        cg_channel_read(channel);
        if (sources[0].revents || sources[1].revents)
            pass_on_pending(&child, signals, &witness);
    }
    cg_witness_end(&witness);
    close(signals);
    cg_channel_read(channel);
    return status;
}
