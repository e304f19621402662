/* Runs the program as a child, in this process's group, and stands in for it meanwhile. */
#pragma once

#include "cli/channel.h"

/* Replaces this process with the program, or ends it with a message. */
_Noreturn void cg_become(char **command);

/* Passes on signals and reads the channel until the child ends; returns its wait status. Signals
 * stay blocked. Of the inherited descriptors only standard error stays open here, unless the
 * program `may_run_again`. */
int cg_supervise(char **command, struct cg_channel *channel, bool may_run_again);
/* Whether a signal has come that would have ended this process, had it not stood in. */
bool cg_was_told_to_end(void);

/* Ends this process by the signal, without a core dump to hide the child's. */
_Noreturn void cg_die_by(int signal_number);
