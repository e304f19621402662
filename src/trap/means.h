/* Which traps this process may use. */
#pragma once

#include "base/compiler.h"

/* A debugger stops at every signal, harmless ones too, and needs the watchpoints itself. */
bool cg_is_traced(void);

/* Why there can be no watchpoints here, in a few words; NULL if they are worth a try. */
const char *cg_watchpoints_obstacle(void);
