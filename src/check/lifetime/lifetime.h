/* Which CUDA blocks are held back after their release, and which end with a context or a module. */
#pragma once

#include "model/call.h"
#include "model/cuda_block.h"

bool cg_quarantine_accepts(const struct cg_call *call, const struct cg_cuda_block *record);
/* Claims the oldest block that must go back to the driver; with `empties`, any. That waits for the
 * block's context, so only those of the context given are chosen, if one is. */
struct cg_cuda_block *cg_quarantine_claim_excess(void *context, bool empties);

/* Claims the blocks that would end with the context. */
struct cg_cuda_block *cg_lifetime_claim_context(void *context);
struct cg_cuda_block *cg_lifetime_claim_mapping(uintptr_t start);
/* Ends the claim on a block that is gone by that call. */
void cg_lifetime_end(struct cg_cuda_block *record, cg_site site);

/* Forgets the symbols of a module or library. */
void cg_lifetime_module_unloaded(void *module);
