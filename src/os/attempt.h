/* Reading another program's structures, which may be half changed or gone. */
#pragma once

#include "base/compiler.h"
#include <signal.h>

/* Runs the reader, and returns false if a fault cut it short. It must take no lock. A fault is
 * fatal while SIGSEGV is blocked. */
bool cg_attempt(void (*reader)(void *argument), void *argument);

/* For the handler of faults. It does not return if an attempt was under way. */
void cg_attempt_give_up(const ucontext_t *context);
