/* Linux kills a thread that faults while it blocks SIGSEGV. With exact=1 cuguard protects pages
 * that the program uses, so that signal is then blocked only in the program's belief. */
#pragma once

#include "base/compiler.h"
#include <signal.h>

extern CG_HIDDEN CG_THREAD_LOCAL bool cg_believes_faults_blocked;

/* Makes a mask fit to be given to the kernel. */
void cg_signal_mask_admit_traps(sigset_t *mask);
/* Does the same to the mask that the calling thread started with. */
void cg_signal_mask_prepare(void);
