#pragma once

/* Learns the calling thread's stack, and gives it another one for signal handlers if it has none.
 * Threads that the program creates get both by themselves. */
void cg_thread_prepare(void);
