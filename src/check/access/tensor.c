#include "check/access/tensor.h"

#include "check/access/transfer_use.h"
#include "model/tensor.h"
#include "report/suppress/suppress.h"

/* As when a pool is saved or cleared. A pinned slab is one tensor's alone. */
static bool takes_whole(const struct cg_extent *extent, const struct cg_block *slab) {
    return slab->space != CG_SPACE_PINNED && extent->start == slab->start &&
           extent->span == slab->size;
}

/* A program that is told the rounded size may use all of it. */
static bool admit_in_slack(const struct cg_use *use, const struct cg_tensor *tensor) {
    const struct cg_extent *extent = &use->side->extent;
    return extent->start + extent->span == tensor->block.start + tensor->room ||
           cg_use_suspect(use, CG_COPY_PAST_END, &tensor->block);
}

/* The pitch may be the distance between separate tensors. */
static bool may_span_tensors(const struct cg_extent *extent, const struct cg_block *first) {
    return extent->pitch != extent->width && extent->pitch >= first->size &&
           extent->width <= cg_block_end(first) - extent->start;
}

/* A graph's copy was judged when it was captured. Since then, a pool may have kept the device's
 * bytes for it and lent them out between launches. */
static bool admit(const struct cg_use *use, bool is_replayed) {
    const struct cg_extent *extent = &use->side->extent;
    const struct cg_cuda_block *slab =
        use->side->claim && extent->span ? cg_cuda_block_at(extent->start) : NULL;
    struct cg_tensor tensor;
    if (!slab || slab->state != CG_CUDA_LIVE || !cg_tensor_find(extent->start, &tensor))
        return true;
    const struct cg_block *block = &tensor.block;
    if (cg_extent_fits(extent, block) || takes_whole(extent, &slab->block) ||
        (is_replayed && !(block->is_freed && block->space == CG_SPACE_PINNED)) ||
        (!block->is_freed && may_span_tensors(extent, block)))
        return true;
    if (tensor.shows_room && !block->is_freed &&
        extent->span <= block->start + tensor.room - extent->start)
        return admit_in_slack(use, &tensor);
    return cg_use_stop(use, block->is_freed ? CG_COPY_OF_FREED : CG_COPY_PAST_END, block) ||
           cg_suppression_was_used();
}

bool cg_transfer_admit_tensors(const struct cg_call *call, struct cg_transfer *transfer) {
    bool is_replayed = transfer->form == CG_GRAPH_COPY;
    return admit(&(struct cg_use){call, &transfer->to, true, false}, is_replayed) &&
           admit(&(struct cg_use){call, &transfer->from, false, false}, is_replayed);
}

bool cg_tensors_admit_part(const struct cg_call *call, const struct cg_message_part *part) {
    return admit(&(struct cg_use){call, &part->side, part->writes, false}, false);
}
