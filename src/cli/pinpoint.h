/* --pinpoint: where a run finds damage and not its store, runs the program again to trap that. */
#pragma once

#include "cli/channel.h"
#include "cli/input.h"

/* Like cg_supervise. The wait status is that of the last run with a finding, or of one that the
 * user ended. */
int cg_supervise_to_pinpoint(char **command, struct cg_channel *channel,
                             const struct cg_input *input);
