/* Verifies the guards of blocks that no call names. */
#pragma once

#include "check/call.h"

/* A few blocks of an endless round, at a bounded cost. */
void cg_sweep_some(const struct cg_call *call);
/* Once the host has waited: the blocks that finished kernels were given, and a few more. */
void cg_sweep_after_wait(const struct cg_call *call);

/*  The first calls no driver entry, and may run in a
 * signal handler. The second covers managed and device blocks too. */
enum cg_answer cg_sweep_host(const struct cg_call *call);
enum cg_answer cg_sweep_cuda(const struct cg_call *call);

/* The heap, pinned or managed block that holds the address, if there still is one. */
void cg_sweep_block_at(const struct cg_call *call, uintptr_t address);
