#pragma once

/* Learns the calling thread's stack, and makes it ready for cuguard's signal handler. Threads that
 * the program creates get this by themselves. */
void cg_thread_prepare(void);
