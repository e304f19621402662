/* What the simulated libcuda.so.1 exports beyond CUDA. Look these up with dlsym: the real driver
 * has none of them. */
#pragma once
#include <stddef.h>

/* While on, the calling thread's queries report the state of queued work and never advance it. */
void cuguard_simulator_observe(int on);

/* How long work for which nobody waits stays queued: a second, unless this is called. It holds for
 * all threads, and for work that is queued already. */
void cuguard_simulator_set_latency(unsigned microseconds);

/* When the calling thread's next launch executes, `error` becomes the sticky error. */
void cuguard_simulator_next_kernel_faults(int error);

/* When the calling thread's next launch executes, it fills device, pinned or managed memory with
 * `byte`, whatever the block's bounds. Memory that the device cannot reach gives error 700. */
void cuguard_simulator_next_kernel_writes(void *address, int byte, size_t count);

/* Has `refuse` called when NVIDIA's own runtime asks for the real driver's private tables. */
void cuguard_simulator_on_foreign_runtime(void (*refuse)(void));
