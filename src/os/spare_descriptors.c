#include "os/spare_descriptors.h"

#include "base/lock.h"
#include "os/os.h"
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* glibc's other name for clone, which no sanitizer mistakes for a fork. */
int __clone(int (*function)(void *), void *stack, int flags, void *argument, ...);

enum {
    STACK_BYTES = 64 * 1024,
    SPARE_DESCRIPTORS = 3
};

struct errand {
    int (*job)(void *argument);
    void *argument;
    int error;
};

static int run_in_child(void *argument) {
    struct errand *errand = argument;
    for (long descriptor = 0; descriptor < SPARE_DESCRIPTORS; descriptor++)
        syscall(SYS_close, descriptor);
    errand->error = errand->job(errand->argument);
    return 0;
}

/* Signals are blocked, so that none of the program's handlers runs in the child. */
static void repeat_in_child(struct errand *errand) {
    static _Alignas(64) char stack[STACK_BYTES];
    static struct cg_lock stack_lock;
    uint64_t blocked = cg_signals_block_all();
    cg_lock(&stack_lock);
    int child = __clone(run_in_child, stack + STACK_BYTES, CLONE_VM | CLONE_VFORK, errand);
    if (child > 0)
        syscall(SYS_wait4, child, NULL, __WCLONE, NULL);
    cg_unlock(&stack_lock);
    cg_signals_restore(blocked);
}

int cg_with_spare_descriptors(int (*job)(void *argument), void *argument) {
    CG_KEEP_ERRNO;
    struct errand errand = {job, argument, job(argument)};
    if (errand.error == EMFILE)
        repeat_in_child(&errand);
    return errand.error;
}
