#include "check/guards/tensor_guards.h"

#include "check/guards/damage.h"
#include "memory/guard.h"
#include "model/explained.h"
#include "os/os.h"

enum {
    PINNED_GUARD_BYTES = 64
};

void cg_tensor_guard_write(struct cg_tensor *tensor) {
    struct cg_block *block = &tensor->block;
    block->back_guard_bytes = (uint32_t)cg_min(tensor->room - block->size, PINNED_GUARD_BYTES);
    cg_guard_fill(cg_block_end(block), block->back_guard_bytes);
}

struct look {
    struct cg_block tensor;
    struct cg_damage damage;
};

/* A framework's statics may free a tensor after the driver has unmapped it. */
static void take_damage(const struct cg_block *tensor, void *argument) {
    struct look *look = argument;
    look->tensor = *tensor;
    if (tensor->back_guard_bytes && cg_is_readable(cg_block_end(tensor)))
        cg_guard_take_damage(cg_block_end(tensor), tensor->back_guard_bytes, &look->damage);
}

/* Unless it is the caller's own, another thread may put a longer tensor in its place. */
static enum cg_answer check(const struct cg_call *call, const struct cg_block *tensor,
                            bool is_own) {
    struct cg_cuda_block *slab = tensor->back_guard_bytes ? cg_cuda_block_at(tensor->start) : NULL;
    struct look look = {0};
    if (!slab || !cg_cuda_block_pin(slab))
        return CG_WHOLE;
    if (is_own)
        take_damage(tensor, &look);
    else
        cg_tensor_visit(tensor->start, take_damage, &look);
    cg_cuda_block_unpin(slab);
    if (look.damage.first && !cg_damage_was_explained(&look.tensor))
        cg_damage_report_watched(call, &look.tensor, &look.damage);
    return look.damage.first ? CG_BROKEN : CG_WHOLE;
}

void cg_tensor_guard_check(const struct cg_call *call, const struct cg_block *tensor) {
    check(call, tensor, true);
}

enum cg_answer cg_tensor_guards_check_all(const struct cg_call *call) {
    enum cg_answer all = CG_WHOLE;
    for (struct cg_tensor tensor = {0}; cg_tensor_after(tensor.block.start, &tensor);)
        all = cg_answer_of_both(all, check(call, &tensor.block, false));
    return all;
}
