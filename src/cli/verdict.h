/* How the command ends a run: its last words, and its status. */
#pragma once

#include "cli/channel.h"

/* Speaks for each process that was not checked to its end. Returns the exit status, or ends this
 * process by the signal that ended the program. */
int cg_verdict(const struct cg_channel *channel, const char *program, int wait_status);
