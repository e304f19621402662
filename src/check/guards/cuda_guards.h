/* Writes and verifies the guards of CUDA blocks. */
#pragma once

#include "model/call.h"
#include "model/work.h"

/* For a block that is not in the table yet. False if a device guard could not be written. */
bool cg_cuda_guards_write(const struct cg_call *call, struct cg_cuda_block *model);
/* For a block that enters the quarantine. With `fills`, later stores to it will show. */
void cg_cuda_guards_close(struct cg_cuda_block *record, bool fills);

/* ASan's poison must be lifted before the memory is the driver's again. */
void cg_cuda_guards_poison(const struct cg_cuda_block *record);
void cg_cuda_guards_unpoison(const struct cg_cuda_block *record);

/* Whether any kernel can have been running since the guards were last verified. */
static inline bool cg_cuda_guards_are_stale(const struct cg_cuda_block *record) {
    return cg_kernel_marks.latest > record->kernels_done;
}

/* Both verify a block that cannot be released meanwhile. Reading a managed or a device guard costs
 * microseconds, so the second samples those. */
enum cg_answer cg_cuda_guards_check(const struct cg_call *call, struct cg_cuda_block *record);
enum cg_answer cg_cuda_guards_check_if_due(const struct cg_call *call, struct cg_cuda_block *record,
                                           size_t copied_bytes);

/* Brackets a launch: verifies before it, and once a wait has covered it. */
void cg_cuda_guards_before_launch(const struct cg_call *call, struct cg_cuda_block *record);
void cg_cuda_guards_after_wait(const struct cg_call *call);

/* How many blocks await that wait. */
extern CG_HIDDEN _Atomic size_t cg_exposed_blocks;
