/* The driver's many ways to describe a copy, as one kind of fact. */
#pragma once

#include "model/copy.h"

#include "hooks/cuda/library.h"

/* In place, since building a side and copying it is a measurable part of a small copy's cost. */
static inline void cg_side_set_linear(struct cg_side *side, enum cg_claim claim, uintptr_t start,
                                      size_t bytes) {
    side->claim = claim;
    side->extent.start = start;
    side->extent.span = side->extent.width = side->extent.pitch = claim ? bytes : 0;
    side->extent.has_slices = false;
    cg_side_unlocate(side);
}

/* A NULL description gives an empty transfer, and is left for the driver to refuse. */
struct cg_transfer cg_transfer_2d(const CUDA_MEMCPY2D *copy);
struct cg_transfer cg_transfer_3d(const CUDA_MEMCPY3D *copy);
struct cg_transfer cg_transfer_3d_peer(const CUDA_MEMCPY3D_PEER *copy);
struct cg_transfer cg_transfer_memset(uintptr_t start, size_t pitch, uint32_t value,
                                      size_t element_bytes, size_t count, size_t rows);

static inline struct cg_transfer cg_transfer_memset_node(const CUDA_MEMSET_NODE_PARAMS *memset) {
    return cg_transfer_memset(memset->dst, memset->pitch, memset->value, memset->elementSize,
                              memset->width, memset->height);
}

/* CUDA_MEMCPY3D_BATCH_OP, which toolkits before 12.8 do not declare. */
struct cg_batch_box {
    struct cg_batch_operand {
        unsigned type;
        union {
            struct {
                CUdeviceptr start;
                size_t row_elements, slice_rows;
                int location[2];
            };
            CUarray array;
        };
    } from, to;
    size_t elements, rows, slices;
    unsigned access_order, flags;
};

/* Has either the three arrays, or boxes. */
struct cg_batch {
    size_t count;
    const CUdeviceptr *to, *from;
    const size_t *sizes;
    const struct cg_batch_attribute {
        unsigned access_order;
        int locations[4];
        unsigned flags;
    } * attributes;
    const size_t *first_with_attribute;
    size_t attribute_count;
    const struct cg_batch_box *boxes;
};

struct cg_transfer cg_transfer_in_batch(const struct cg_batch *batch, size_t index);

/* When a copy reads its source. */
enum cg_access_order {
    CG_READS_IN_STREAM_ORDER = 1,
    CG_READS_DURING_CALL,
    CG_READS_IN_ANY_ORDER
};

enum cg_access_order cg_batch_access_order(const struct cg_batch *batch, size_t index);
