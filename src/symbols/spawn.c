/* A child cloned without an exit signal is hidden from wait, but only until it calls exec. So a
 * hidden child starts the real one and leaves it an orphan. PID 1 and subreapers inherit orphans;
 * under those the hidden child stays on as a keeper.
 *
 * Both children share the program's memory, and this thread's errno. They run with signals blocked
 * and make plain system calls only. */
#include "symbols/spawn.h"

#include "os/newer_linux.h"
#include "os/os.h"
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* glibc's other name for clone, which no sanitizer mistakes for a fork. */
int __clone(int (*function)(void *), void *stack, int flags, void *argument, ...);

enum {
    STACK_BYTES = 32 * 1024,
    KERNEL_SIGSET_BYTES = 8,
    MOST_DESCRIPTORS = 1 << 20,
    RELEASE_TRIES = 200,
    RELEASE_PAUSE_US = 1000
};

static struct launch {
    char *const *arguments;
    char *const *environment;
    int input;
    bool needs_keeper;
    int process_id, keeper_id;
    bool exec_failed;
    /* Cleared by the keeper once it is done with errno, or by the kernel when that child ends. */
    _Atomic int is_starting;
} launch;

static _Alignas(64) char parent_stack[STACK_BYTES], child_stack[STACK_BYTES];

static void close_from(long first) {
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
    struct rlimit limit = {.rlim_cur = MOST_DESCRIPTORS};
    syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    for (size_t end = cg_min(limit.rlim_cur, MOST_DESCRIPTORS); (size_t)first < end; first++)
        syscall(SYS_close, first);
}

/* A limit that the program has filled must not starve the child as well. */
static void lift_soft_limit(int resource) {
    struct rlimit limit;
    if (syscall(SYS_prlimit64, 0, resource, NULL, &limit) != 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    syscall(SYS_prlimit64, 0, resource, &limit, NULL);
}

static int run_child(void *unused) {
    (void)unused;
    lift_soft_limit(RLIMIT_AS);
    lift_soft_limit(RLIMIT_DATA);
    lift_soft_limit(RLIMIT_NOFILE);
    for (int output = STDOUT_FILENO; output <= STDERR_FILENO; output++)
        syscall(SYS_openat, AT_FDCWD, "/dev/null", O_WRONLY);
    syscall(SYS_execve, launch.arguments[0], launch.arguments, launch.environment);
    launch.exec_failed = true;
    return 0;
}

static int run_parent(void *unused) {
    (void)unused;
    /* Were SIGCHLD ignored, waiting would fail and set errno. Zeroes mean the default action. */
    static const uint64_t default_action[4];
    syscall(SYS_rt_sigaction, SIGCHLD, default_action, NULL, KERNEL_SIGSET_BYTES);
    syscall(SYS_setsid);
    syscall(SYS_dup3, launch.input, STDIN_FILENO, 0);
    syscall(SYS_fcntl, STDIN_FILENO, F_SETFD, 0);
    close_from(STDOUT_FILENO);

    int child =
        __clone(run_child, child_stack + STACK_BYTES, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);
    if (child < 0)
        return 0;
    if (!launch.exec_failed) {
        launch.process_id = child;
        if (!launch.needs_keeper)
            return 0;
        syscall(SYS_close, STDIN_FILENO);
        syscall(SYS_prctl, PR_SET_NAME, "cuguard-keeper", 0, 0, 0);
        launch.is_starting = false;
        syscall(SYS_futex, &launch.is_starting, FUTEX_WAKE, 1, NULL, NULL, 0);
    }
    syscall(SYS_wait4, child, NULL, 0, NULL);
    return 0;
}

static bool inherits_orphans(void) {
    int is_subreaper = 0;
    syscall(SYS_prctl, PR_GET_CHILD_SUBREAPER, &is_subreaper, 0, 0, 0);
    return is_subreaper || syscall(SYS_getpid) == 1;
}

int cg_spawn_hidden(char *const arguments[], char *const environment[], int input) {
    bool needs_keeper = inherits_orphans();
    launch =
        (struct launch){arguments, environment, input, needs_keeper, .is_starting = needs_keeper};
    uint64_t blocked = cg_signals_block_all();
    int parent = __clone(run_parent, parent_stack + STACK_BYTES,
                         CLONE_VM | (needs_keeper ? CLONE_CHILD_CLEARTID : CLONE_VFORK), NULL, NULL,
                         NULL, &launch.is_starting);
    while (parent > 0 && launch.is_starting)
        syscall(SYS_futex, &launch.is_starting, FUTEX_WAIT, true, NULL, NULL, 0);
    if (launch.process_id && needs_keeper)
        launch.keeper_id = parent;
    else if (parent > 0)
        syscall(SYS_wait4, parent, NULL, __WCLONE, NULL);
    cg_signals_restore(blocked);
    return launch.process_id;
}

void cg_spawn_release(void) {
    int keeper = launch.keeper_id;
    for (int tries = 0; keeper && tries < RELEASE_TRIES; tries++) {
        if (syscall(SYS_wait4, keeper, NULL, __WCLONE | WNOHANG, NULL) != 0)
            return;
        cg_sleep_us(RELEASE_PAUSE_US);
    }
    /* The next keeper needs this one's stack. */
    if (keeper && syscall(SYS_kill, keeper, SIGKILL) == 0)
        syscall(SYS_wait4, keeper, NULL, __WCLONE, NULL);
}
