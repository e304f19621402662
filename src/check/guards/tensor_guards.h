/* The slack that a pool leaves behind a tensor, when it rounds the size up. In pinned memory it
 * becomes a guard. On the device it is only read, before and after a sample of kernels, in their
 * own stream; a later wait compares the two. */
#pragma once

#include "model/launch.h"
#include "model/tensor.h"

/* For a tensor that is not in the index yet. */
void cg_tensor_guard_write(struct cg_tensor *tensor);
/* For one that the caller is freeing. */
void cg_tensor_guard_check(const struct cg_call *call, const struct cg_block *tensor);
enum cg_answer cg_tensor_guards_check_all(const struct cg_call *call);

void cg_tensor_slack_before_launch(const struct cg_call *call, const struct cg_launch *launch);
/* Whether or not the driver accepted it. */
void cg_tensor_slack_after_launch(const struct cg_call *call);
/* The bytes have a new owner, whose work may overtake a read. */
void cg_tensor_slack_reused(uintptr_t start, size_t bytes);
void cg_tensor_slack_judge(void);
/* The same, and gives up the reads that have not landed: markers are about to become unreadable. */
void cg_tensor_slack_end(void);
void cg_tensor_slack_after_fork(void);

/* That have been begun, and not judged. */
extern CG_HIDDEN _Atomic size_t cg_tensor_slack_probes;
