/* The one way from an address to the buffers that hold it. */
#pragma once

#include "model/copy.h"

/* Innermost first. A block that is not there has the space CG_SPACE_UNKNOWN. */
struct cg_place {
    struct cg_block declared;         /* by the program, within memory that it owns */
    struct cg_cuda_block *registered; /* a live registration */
    struct cg_block block;            /* live or freed; its size is 0 if only the space is known */
    struct cg_cuda_block *record;     /* of `block`, if that is CUDA's */
    struct cg_cuda_block *former; /* a block that is gone, if nothing else is known to be here */
};

/* Both tiers return whether there is a `block`, count guards as part of theirs, and are
 * signal-safe. The quick one knows heap, CUDA and declared blocks, takes no lock and makes no
 * system call. */
bool cg_resolve_quickly(uintptr_t address, struct cg_place *place);
/* The slow one adds ASan's blocks, locals, globals and mappings. It gives
 * a former block as `block` where nothing else explains the address. */
bool cg_resolve(uintptr_t address, struct cg_place *place);

static inline struct cg_block cg_block_at(uintptr_t address) {
    struct cg_place place;
    cg_resolve(address, &place);
    return place.block;
}

static inline bool cg_place_is_ordinary_host_memory(const struct cg_place *place) {
    return place->block.space && !place->record;
}

/* The trap, set or not, of the block at or beside the address; or NULL. As the quick tier. */
struct cg_page_trap *cg_page_trap_near(uintptr_t address);

/* Asks the driver whether a former block still explains this address. */
bool cg_is_still_gone(const struct cg_cuda_block *former, uintptr_t address);

/* Fills in a side's space and record, and judges nothing. */
void cg_side_locate(struct cg_side *side);
/* The pinned block or the registration through which the GPU sees a located side, or NULL. */
struct cg_cuda_block *cg_side_pinning(const struct cg_side *side);
