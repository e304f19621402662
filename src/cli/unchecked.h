/* What the command says for processes that could not say it themselves. */
#pragma once

#include "cli/channel.h"

/* Names each process that was not checked to its end, and logs a run that left no record. */
void cg_unchecked_tell(const struct cg_channel *channel, const char *program);
