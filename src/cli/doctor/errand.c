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

static _Noreturn void become(const char *const *command, int output) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* Ctrl-C does not reach its group */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    unsetenv(CG_OPTIONS_VARIABLE);
    execv(command[0], (char *const *)command);
    dprintf(STDERR_FILENO, "cannot run %s: %s\n", command[0], strerror(errno));
    _exit(CG_STATUS_CANNOT_RUN);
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
        kill(-process, SIGKILL);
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

void cg_errand_run(struct cg_errand *errand, const char *const *command) {
    signal(SIGCHLD, SIG_DFL);
    int output = memfd_create("cuguard-doctor", MFD_CLOEXEC);
    pid_t process = output < 0 || fcntl(output, F_SETFL, O_APPEND) != 0 ? -1 : fork();
    if (process < 0)
        cg_fail(CG_STATUS_CANNOT_RUN, "cannot start %s: %s", command[0], strerror(errno));
    if (process == 0)
        become(command, output);
    await(errand, process);
    ssize_t bytes = pread(output, errand->output, sizeof errand->output - 1, 0);
    errand->output[bytes > 0 ? bytes : 0] = '\0';
    close(output);
}

const char *cg_line_after(const char *text, const char *key) {
    while (*text && !cg_starts_with(text, key)) {
        text += cg_line_length(text);
        text += *text == '\n';
    }
    return *text ? text + strlen(key) : NULL;
}

int cg_line_length(const char *text) {
    return (int)strcspn(text, "\n");
}

int cg_number_after(const char *text, const char *key) {
    const char *value = cg_line_after(text, key);
    return value ? (int)strtol(value, NULL, 10) : -1;
}
