/* Copies and memsets. */
#pragma once

#include "hooks/cuda/hook.h"
#include "hooks/cuda/shape.h"

/* Judges hook->transfer. */
bool cg_on_transfer(struct cg_hook *hook, enum cg_copy_form form, CUstream stream);
void cg_after_copy(struct cg_hook *hook);

CG_INLINE bool cg_on_copy(struct cg_hook *hook, enum cg_copy_form form, CUstream stream,
                          enum cg_claim to_claim, uintptr_t to, enum cg_claim from_claim,
                          uintptr_t from, size_t bytes) {
    cg_side_set_linear(&hook->transfer.to, to_claim, to, bytes);
    cg_side_set_linear(&hook->transfer.from, from_claim, from, bytes);
    return cg_on_transfer(hook, form, stream);
}

CG_INLINE bool cg_on_shaped_copy(struct cg_hook *hook, enum cg_copy_form form, CUstream stream,
                                 struct cg_transfer transfer) {
    hook->transfer = transfer;
    return cg_on_transfer(hook, form, stream);
}

/* One bad copy stops the whole batch; `failed`, if not NULL, gets its index. */
bool cg_on_batch(struct cg_hook *hook, CUstream stream, const struct cg_batch *batch,
                 size_t *failed);
void cg_after_batch(struct cg_hook *hook, const struct cg_batch *batch);
