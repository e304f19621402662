/* Stands in for the default action of the signals that end a job: verifies the host's guards,
 * writes the summary, and then dies of the signal. */
#pragma once

#include "base/compiler.h"
#include <signal.h>

void cg_termination_start(void);
/* After the signal's action may have become the default. Signal-safe. */
void cg_termination_stand_in(int number);
/* Turns an action that the kernel has reported into the one that the program set. */
void cg_termination_hide(int number, struct sigaction *action);
