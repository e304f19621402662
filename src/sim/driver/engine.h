/* The thread that runs work for which nobody waits, once it has been queued for long enough. */
#pragma once
#include <stdint.h>

/* Notes that work is being queued, and returns the time. */
uint64_t cg_sim_engine_start(void);
