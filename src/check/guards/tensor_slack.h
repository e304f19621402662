/* The slack behind a device tensor is only read, before and after a sample of kernels, in their own
 * stream. A later wait compares the two. */
#pragma once

#include "model/launch.h"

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
