/* Writes and verifies the guards of CUDA blocks. */
#pragma once

#include "model/copy.h"
#include "model/work.h"

/* For a block that is not in the table yet. False if a device guard was not written. */
bool cg_cuda_guards_write(const struct cg_call *call, struct cg_cuda_block *model);
void cg_cuda_guards_note_release(const struct cg_cuda_block *record);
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

/* Round a blocking download. A read of the source's guard that goes ahead of it in its stream needs
 * no wait of its own. The second is due only if the flag is set. */
void cg_cuda_guards_read_ahead(const struct cg_call *call, const struct cg_side *source);
void cg_cuda_guards_judge_ahead(const struct cg_call *call, bool has_copied);
extern CG_HIDDEN CG_THREAD_LOCAL bool cg_reads_guard_ahead;

/* Brackets a launch: verifies before it, and once a wait has covered it. */
void cg_cuda_guards_before_launch(const struct cg_call *call, struct cg_cuda_block *record);
void cg_cuda_guards_after_wait(const struct cg_call *call);

/* How many blocks await that wait. */
extern CG_HIDDEN _Atomic size_t cg_exposed_blocks;
