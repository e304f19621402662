/* Decides when a signal is fatal, and has it explained. The program's own handler runs first, and
 * may recover; but it may also raise the signal again, abort or exit, and the cause must survive
 * that. */
#pragma once

#include "base/compiler.h"
#include <signal.h>

/* Whether the signal came from one of cuguard's traps, and the program can now go on. */
bool cg_fatal_is_own_trap(int number, const siginfo_t *info, const void *context);

/* Round the program's own handler. */
void cg_fatal_before_handler(int number, const siginfo_t *info, const void *context, bool is_asans);
void cg_fatal_after_handler(int number, const void *context);

/* No handler is left. Returns unless there was a finding. */
void cg_fatal_signal(int number, const siginfo_t *info, const void *context);
/* The program calls _exit, perhaps from its handler. */
void cg_fatal_exit(void);
