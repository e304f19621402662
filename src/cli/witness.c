#include "cli/witness.h"

#include "cli/support.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    THAT_IS_ALL = 0, /* the question, and the end of its answer; other bytes are signals */
    PATIENCE_MS = 100
};

static bool say(int line, unsigned number) {
    return send(line, &(char){(char)number}, 1, MSG_NOSIGNAL) == 1;
}

static _Noreturn void testify(int signals, int line) {
    struct pollfd sources[] = {{.fd = line, .events = POLLIN}, {.fd = signals, .events = POLLIN}};
    for (char question;;) {
        poll(sources, CG_COUNT(sources), -1);
        if (sources[0].revents && read(line, &question, 1) != 1)
            _exit(0);
        for (struct signalfd_siginfo info; read(signals, &info, sizeof info) == sizeof info;)
            if ((pid_t)info.ssi_pid != getppid())
                say(line, info.ssi_signo);
        if (sources[0].revents)
            say(line, THAT_IS_ALL);
    }
}

struct cg_witness cg_witness_start(int signals, char **command) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return (struct cg_witness){.descriptor = -1};
    pid_t id = fork();
    if (id) {
        /* A closed standard error must stay closed. */
        int line = fcntl(ends[0], F_DUPFD, STDERR_FILENO + 1);
        close(ends[0]);
        close(ends[1]);
        return (struct cg_witness){id, line};
    }
    /* Whoever picks the command by its name must not signal the witness too. */
    prctl(PR_SET_NAME, "signal-witness");
    memset(program_invocation_name, 0, (size_t)(command[0] - program_invocation_name));
    cg_close_all_but((int[]){signals, ends[1]}, 2);
    testify(signals, ends[1]);
}

/* Changes nothing, but waits for the kernel's lock under which a whole group is signalled. */
static void await_senders(const struct cg_witness *witness) {
    setpgid(witness->id, getpgrp());
}

void cg_witness_hear(struct cg_witness *witness, sigset_t *heard) {
    if (witness->descriptor < 0)
        return;
    await_senders(witness);
    say(witness->descriptor, THAT_IS_ALL);
    for (char number = 1; number != THAT_IS_ALL;) {
        while (!poll(&(struct pollfd){.fd = witness->descriptor, .events = POLLIN}, 1, PATIENCE_MS))
            kill(witness->id, SIGCONT); /* it may have been stopped with the group */
        if (read(witness->descriptor, &number, 1) != 1) {
            cg_witness_end(witness);
            return;
        }
        sigaddset(heard, number);
    }
    await_senders(witness);
}

void cg_witness_end(struct cg_witness *witness) {
    if (witness->id > 0 && kill(witness->id, SIGKILL) == 0)
        waitpid(witness->id, NULL, 0);
    close(witness->descriptor);
    *witness = (struct cg_witness){.descriptor = -1};
}
