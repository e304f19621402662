/* Runs the program as a child, in this process's group, and stands in for it meanwhile. */
#pragma once

#include "cli/channel.h"

/* Replaces this process with the program, or ends it with a message. */
_Noreturn void cg_become(char **command);

/* Passes on signals and reads the channel until the child ends; returns its wait status. Of the
 * inherited descriptors only standard error stays open here, and signals stay blocked. */
int cg_supervise(char **command, struct cg_channel *channel);

/* Ends this process by the signal, without a core dump to hide the child's. */
_Noreturn void cg_die_by(int signal_number);
