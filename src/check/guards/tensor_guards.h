/* The guard of a pinned tensor, in the slack that its pool leaves when it rounds the size up. */
#pragma once

#include "model/call.h"
#include "model/tensor.h"

/* For a tensor that is not in the index yet. */
void cg_tensor_guard_write(struct cg_tensor *tensor);
/* For one that the caller is freeing. */
void cg_tensor_guard_check(const struct cg_call *call, const struct cg_block *tensor);
enum cg_answer cg_tensor_guards_check_all(const struct cg_call *call);
