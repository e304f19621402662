/* Linux kills a thread that meets a trap while it blocks SIGSEGV or SIGTRAP. So those two are
 * blocked only in the program's belief, except while one that it sent is pending. */
#pragma once

#include "base/compiler.h"
#include <setjmp.h>
#include <signal.h>

/* Signals, with a bit for each as in the kernel. */
struct cg_belief {
    uint64_t blocked;
    uint64_t beside; /* the rest of the mask then: a raw system call may have changed it since */
};
extern CG_HIDDEN CG_THREAD_LOCAL struct cg_belief cg_belief;

bool cg_signal_may_be_trap(int number);
/* Takes the traps' signals out of a mask, and returns those that it had. */
uint64_t cg_signal_mask_strip(sigset_t *mask);

/* Whichever of the two this thread really blocks, and those given, it now only believes blocked. */
void cg_signal_mask_admit_traps(uint64_t also_believed);
/* The reverse, for another program to inherit. */
void cg_signal_mask_make_real(void);

/* Before a longjmp, which may restore a mask. */
void cg_signal_mask_jump(struct __jmp_buf_tag *buffer);

/* For a handler: if the signal was sent while believed blocked, makes it pending again. */
bool cg_signal_mask_defer(siginfo_t *info, ucontext_t *context);
/* Whether the program surely meant to block it. */
bool cg_signal_mask_blocks(int number, const ucontext_t *context);
