#include "model/padding.h"

#include "os/os.h"

enum {
    GRANULE = 2 << 20,
    FREE_WASTE = 32 << 20,
    WASTE_SHARE = 16
};

/* Blocks of a page or more start on one, as they mostly do without cuguard; smaller ones only for
 * traps. */
static size_t front_alignment(size_t size, enum cg_page_room room) {
    return size >= cg_page_size() || room ? cg_page_size() : CG_CUDA_ALIGNMENT;
}

/* IPC needs the true base of device memory. */
static bool has_front_guard(enum cg_cuda_kind kind) {
    return kind != CG_CUDA_DEVICE && kind != CG_CUDA_POOLED;
}

static size_t front_bytes(enum cg_page_room room) {
    return room == CG_OWNS_PAGE_BEFORE ? cg_page_size() : CG_CUDA_GUARD_BYTES;
}

static size_t footprint(size_t bytes) {
    return bytes > GRANULE ? cg_align_up(bytes, GRANULE) : GRANULE / (GRANULE / bytes);
}

struct cg_padding cg_padding_for(enum cg_cuda_kind kind, size_t size, struct cg_cuda_totals live,
                                 enum cg_page_room room) {
    const struct cg_padding none = {.reserved_bytes = size};
    if (!size || size > PTRDIFF_MAX)
        return none;
    size_t reserved = size + CG_CUDA_GUARD_BYTES;
    if (room)
        reserved = cg_align_up(reserved, cg_page_size());
    if (has_front_guard(kind))
        reserved += front_alignment(size, room) + front_bytes(room) - CG_CUDA_GUARD_BYTES;
    size_t wasted = size >= GRANULE / 8 ? footprint(reserved) - footprint(size) : 0;
    if (wasted &&
        live.wasted_bytes + wasted > FREE_WASTE + (live.reserved_bytes + size) / WASTE_SHARE)
        return none;
    return (struct cg_padding){reserved, wasted, room};
}

void cg_padding_place(struct cg_cuda_block *model) {
    struct cg_block *block = &model->block;
    block->start = model->base;
    if (model->reserved_bytes == block->size)
        return;
    block->back_guard_bytes = CG_CUDA_GUARD_BYTES;
    if (!has_front_guard(model->kind))
        return;
    block->front_guard_bytes = CG_CUDA_GUARD_BYTES;
    block->start = cg_align_up(model->base + front_bytes(model->page_room),
                               front_alignment(block->size, model->page_room));
}
