/* What the start and the end of a process share with the other hooks. */
#pragma once

#include "unwind/site.h"

/* A child that only inherited cuguard, and never used CUDA. It dies in silence. */
bool cg_process_is_bystander(void);
/* A child of vfork or clone, whose variables may be its parent's. */
bool cg_process_may_share_memory(void);

/* In the handler of a signal that was sent to end the process. */
void cg_process_will_be_killed(const char *signal_name, cg_site site);
/* Before an exec that should work. True if that has closed the report. */
bool cg_process_will_exec(void);

/* Keeps cuguard's handler on the fatal signals, while the program sees and runs its own. */
void cg_signals_start(void);
/* Round the start of another program, which must inherit what this one blocks and ignores. */
void cg_signals_bequeath(void);
void cg_signals_take_back(void);

/* Learns the calling thread's stack, and makes it ready for cuguard's signal handler. Threads that
 * the program creates get this by themselves. */
void cg_thread_prepare(void);
