/* Verifies the guards of CUDA blocks, and decides whether host code or a kernel broke them. */
#pragma once

#include "check/call.h"
#include "check/launch_log.h"
#include "memory/cuda_block.h"

/* Writes the guards of a block that is not in the table yet. False if a device guard could not be.
 */
bool cg_cuda_guards_write(const struct cg_call *call, struct cg_cuda_block *model);
/* Fills the start of a block that enters the quarantine, so that later stores show. */
void cg_cuda_guards_fill_freed(const struct cg_cuda_block *record);

/* Verifies a block that cannot be released meanwhile, whatever it costs. */
enum cg_answer cg_cuda_guards_check(const struct cg_call *call, struct cg_cuda_block *record);
/* The same for pinned blocks. Reading a managed or a device guard costs microseconds, so after a
 * block's first few checks those are made as the budget allows. */
enum cg_answer cg_cuda_guards_check_if_due(const struct cg_call *call,
                                           struct cg_cuda_block *record);

/* Brackets a launch: verify before it, remember it, and verify once a wait has covered it. The
 * first takes a device block only with exact=1. */
void cg_cuda_guards_before_launch(const struct cg_call *call, struct cg_cuda_block *record);
void cg_cuda_guards_given(struct cg_cuda_block *record, const struct cg_launch_site *launch);
void cg_cuda_guards_after_wait(const struct cg_call *call);
/* How many blocks await that wait. */
extern CG_HIDDEN _Atomic size_t cg_exposed_blocks;
