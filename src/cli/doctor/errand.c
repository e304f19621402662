#include "cli/doctor/errand.h"

#include "base/options.h"
#include "cli/support.h"
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    POLLS_PER_SECOND = 200,
    POLL_US = 1000000 / POLLS_PER_SECOND
};

int cg_errand_limit_seconds = 30;

static void become(const void *argument) {
    char *const *command = argument;
    unsetenv(CG_OPTIONS_VARIABLE);
    execv(command[0], command);
    cg_fail(CG_STATUS_CANNOT_RUN, "cannot run %s: %s", command[0], strerror(errno));
}

static bool ends_within(pid_t process, int seconds, int *status) {
    for (int polls = 0; polls < seconds * POLLS_PER_SECOND; polls++) {
        if (waitpid(process, status, WNOHANG) == process)
            return true;
        usleep(POLL_US);
    }
    return false;
}

static void await(struct cg_errand *errand, pid_t process) {
    int status = 0;
    errand->status = CG_ERRAND_UNFINISHED;
    if (!ends_within(process, cg_errand_limit_seconds, &status)) {
        kill(process, SIGKILL);
        ends_within(process, 1, &status); /* one that is stuck in the kernel may never end */
        snprintf(errand->ending, sizeof errand->ending, "did not answer in %d s",
                 cg_errand_limit_seconds);
    } else if (WIFSIGNALED(status)) {
        snprintf(errand->ending, sizeof errand->ending, "crashed (%s)",
                 strsignal(WTERMSIG(status)));
    } else {
        errand->status = WEXITSTATUS(status);
        snprintf(errand->ending, sizeof errand->ending, "ended with status %d", errand->status);
    }
}

static void run(struct cg_errand *errand, void (*task)(const void *), const void *argument) {
    signal(SIGCHLD, SIG_DFL);
    fflush(stdout);
    int output = memfd_create("cuguard-doctor", MFD_CLOEXEC);
    pid_t process = output < 0 || fcntl(output, F_SETFL, O_APPEND) != 0 ? -1 : fork();
    if (process < 0)
        cg_fail(CG_STATUS_CANNOT_RUN, "cannot start a process: %s", strerror(errno));
    if (process == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        dup2(output, STDOUT_FILENO);
        dup2(output, STDERR_FILENO);
        task(argument);
        _exit(EXIT_SUCCESS);
    }
    await(errand, process);
    ssize_t bytes = pread(output, errand->output, sizeof errand->output - 1, 0);
    errand->output[bytes > 0 ? bytes : 0] = '\0';
    close(output);
}

void cg_errand_run(struct cg_errand *errand, const char *const *command) {
    run(errand, become, (const void *)command);
}

bool cg_errand_ask(struct cg_errand *errand, void (*question)(const void *argument),
                   const void *argument) {
    run(errand, question, argument);
    fputs(errand->output, stdout);
    return errand->status == EXIT_SUCCESS;
}

void *cg_errand_shared(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        cg_fail(CG_STATUS_CANNOT_RUN, "out of memory");
    return memory;
}
