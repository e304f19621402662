/* A stack overflow can be reported only from another stack. The program's own SA_ONSTACK handlers
 * then run there too, so it is as large as the thread's own; sigaltstack does not show it. */
#pragma once

/* Gives the calling thread one, unless it has its own. Its stack must have been learnt. */
void cg_signal_stack_prepare(void);
