/* Chooses the guards to verify, of all kinds of blocks. */
#pragma once

#include "model/call.h"
#include "model/copy.h"

/* Those of an admitted side of a copy. False if a host buffer's was broken, or not read. */
bool cg_sweep_side(const struct cg_call *call, const struct cg_side *side);
/* The heap, pinned or managed block that holds the address, if there still is one. */
void cg_sweep_block_at(const struct cg_call *call, uintptr_t address);

/* A few blocks of an endless round, at a bounded cost. */
void cg_sweep_some(const struct cg_call *call);
/* A larger slice of a round over the host's, if there was no CUDA call since the last time. For one
 * thread only. */
void cg_sweep_in_background(void);
/* Once the host has waited: the blocks that finished kernels were given, and a few more. */
void cg_sweep_after_wait(const struct cg_call *call);

/* All of them. The first may run in a signal handler. The second takes CUDA's blocks alone, device
 * blocks too. */
enum cg_answer cg_sweep_host(const struct cg_call *call);
enum cg_answer cg_sweep_cuda(const struct cg_call *call);
