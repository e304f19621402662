/* Linked into all that is built for the tests under qemu-user, to make up for what that lacks. */
#include "symbols/spawn.h"

#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The loader keeps link maps in the rest of its last page. With large pages, qemu-user maps that
 * rest, but its system calls and vector loads fault there until it has been protected once. */
__attribute__((constructor(101))) static void declare_loaders_last_page(void) {
    size_t page = (size_t)getpagesize();
    syscall(SYS_mprotect, cg_align_down((uintptr_t)_r_debug.r_map, page), page,
            PROT_READ | PROT_WRITE);
}

/* Runs no fork handler. */
static int plain_fork(void) {
    return (int)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}

/* The helper takes one argument. */
static void become_helper(char *const arguments[], char *const environment[], int input) {
    const char *command[] = {"/usr/bin/qemu-aarch64",  "-cpu",       "max,pauth-impdef=on", "-L",
                             "/usr/aarch64-linux-gnu", arguments[0], arguments[1],          NULL};
    syscall(SYS_setsid);
    syscall(SYS_dup3, input, STDIN_FILENO, 0);
    syscall(SYS_close_range, STDOUT_FILENO, ~0U, 0);
    for (int output = STDOUT_FILENO; output <= STDERR_FILENO; output++)
        syscall(SYS_openat, AT_FDCWD, "/dev/null", O_WRONLY);
    syscall(SYS_execve, command[0], command, environment);
}

/* qemu-user refuses a clone that shares memory and is no thread, and cannot exec a program of the
 * emulated processor. This helper is an orphan too, but the program gets a SIGCHLD. */
CG_HIDDEN int __wrap_cg_spawn_hidden(char *const arguments[], char *const environment[],
                                     int input) {
    int ends[2], helper = 0;
    if (syscall(SYS_pipe2, ends, O_CLOEXEC) != 0)
        return 0;
    int parent = plain_fork();
    if (parent == 0) {
        helper = plain_fork();
        if (helper == 0)
            become_helper(arguments, environment, input);
        else if (helper > 0)
            syscall(SYS_write, ends[1], &helper, sizeof helper);
        syscall(SYS_exit_group, 0);
    }
    syscall(SYS_close, ends[1]);
    syscall(SYS_read, ends[0], &helper, sizeof helper);
    syscall(SYS_close, ends[0]);
    if (parent > 0)
        syscall(SYS_wait4, parent, NULL, 0, NULL);
    return helper;
}
