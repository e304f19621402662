#include "model/padding.h"

#include "base/options.h"
#include "os/os.h"

enum {
    GRANULE = 2 << 20,
    FREE_WASTE = 32 << 20,
    WASTE_SHARE = 16
};

/* Blocks of a page or more start on one, as they mostly do without cuguard; smaller ones only so
 * that exact=1 can protect them. */
static size_t front_room(enum cg_cuda_kind kind, size_t size) {
    if (kind == CG_CUDA_DEVICE)
        return 0; /* IPC needs the true base */
    size_t page = cg_page_size();
    return size >= page || cg_options.exact ? page : CG_CUDA_ALIGNMENT;
}

static size_t footprint(size_t bytes) {
    return bytes > GRANULE ? cg_align_up(bytes, GRANULE) : GRANULE / (GRANULE / bytes);
}

struct cg_padding cg_padding_for(enum cg_cuda_kind kind, size_t size, struct cg_cuda_totals live) {
    const struct cg_padding none = {size, 0};
    if (!size || size > PTRDIFF_MAX)
        return none;
    size_t reserved = size + CG_CUDA_GUARD_BYTES;
    if (kind == CG_CUDA_PINNED && cg_options.exact)
        reserved = cg_align_up(reserved, cg_page_size()); /* pages of its own, to protect */
    reserved += front_room(kind, size);
    size_t wasted = size >= GRANULE / 8 ? footprint(reserved) - footprint(size) : 0;
    if (wasted &&
        live.wasted_bytes + wasted > FREE_WASTE + (live.reserved_bytes + size) / WASTE_SHARE)
        return none;
    return (struct cg_padding){reserved, wasted};
}

void cg_padding_place(struct cg_cuda_block *model) {
    struct cg_block *block = &model->block;
    block->start = model->base;
    if (model->reserved_bytes == block->size)
        return;
    block->back_guard_bytes = CG_CUDA_GUARD_BYTES;
    size_t room = front_room(model->kind, block->size);
    if (!room)
        return;
    block->front_guard_bytes = CG_CUDA_GUARD_BYTES;
    block->start = cg_align_up(model->base + CG_CUDA_GUARD_BYTES, room);
}
