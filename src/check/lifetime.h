/* The birth of CUDA blocks, their quarantine, and their end with a context or a module. */
#pragma once

#include "check/call.h"
#include "memory/cuda_block.h"

/* The model gives kind, base, reserved and wasted bytes, owner, block.size and kernels_may_reach.
 * Writes any guards, and returns the address for the program; 0 if a padded block could not be
 * recorded, and must be given back. */
uintptr_t cg_lifetime_begin(const struct cg_call *call, struct cg_cuda_block *model);

/* Whether the freed block is small enough to hold back. */
bool cg_quarantine_accepts(const struct cg_cuda_block *record);
/* Holds it, and gives the oldest back to the driver as needed. */
void cg_quarantine_add(const struct cg_call *call, struct cg_cuda_block *record);
/* Returns whether there was anything to give back. */
bool cg_quarantine_empty(const struct cg_call *call);

/* Lifts the poison from a block whose memory is about to be the driver's again. */
void cg_lifetime_unpoison(const struct cg_cuda_block *record);

/* Round a call that may end a context: its guards are verified, then left alone until it is known.
 */
struct cg_cuda_block *cg_lifetime_context_may_end(const struct cg_call *call, void *context);
void cg_lifetime_context_settled(const struct cg_call *call, struct cg_cuda_block *claimed,
                                 bool has_ended);

/* The mappings in this range were removed. */
void cg_lifetime_unmapped(const struct cg_call *call, uintptr_t start, size_t bytes);
/* Forgets the symbols of a module or library. */
void cg_lifetime_module_unloaded(void *module);
