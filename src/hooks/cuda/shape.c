#include "hooks/cuda/shape.h"

#include <assert.h>

enum {
    OPERAND_POINTER = 1,
    OPERAND_ARRAY = 2
};

#if CUDA_VERSION >= 12080
static_assert(sizeof(struct cg_batch_box) == sizeof(CUDA_MEMCPY3D_BATCH_OP) &&
                  offsetof(struct cg_batch_box, to.slice_rows) ==
                      offsetof(CUDA_MEMCPY3D_BATCH_OP, dst.op.ptr.layerHeight) &&
                  offsetof(struct cg_batch_box, slices) ==
                      offsetof(CUDA_MEMCPY3D_BATCH_OP, extent.depth) &&
                  (int)CU_MEMCPY_OPERAND_TYPE_ARRAY == OPERAND_ARRAY,
              "our copy of the driver's struct differs");
#endif

static struct cg_side side_of(CUmemorytype type, const void *host, CUdeviceptr device,
                              struct cg_layout layout) {
    enum cg_claim claim = CG_CLAIM_NONE;
    if (type == CU_MEMORYTYPE_HOST)
        claim = CG_CLAIM_HOST;
    if (type == CU_MEMORYTYPE_DEVICE)
        claim = CG_CLAIM_DEVICE;
    if (type == CU_MEMORYTYPE_UNIFIED)
        claim = CG_CLAIM_EITHER;
    layout.base = claim == CG_CLAIM_HOST ? (uintptr_t)host : device;
    return (struct cg_side){.claim = claim, .extent = cg_extent_of(&layout)};
}

#define SIDE(copy, end, z, slice_rows, slices)                                                     \
    side_of((copy)->end##MemoryType, (copy)->end##Host, (copy)->end##Device,                       \
            (struct cg_layout){0, (copy)->end##XInBytes, (copy)->end##Y, z, (copy)->end##Pitch,    \
                               slice_rows, (copy)->WidthInBytes, (copy)->Height, slices})
#define SIDE_3D(copy, end) SIDE(copy, end, (copy)->end##Z, (copy)->end##Height, (copy)->Depth)

struct cg_transfer cg_transfer_2d(const CUDA_MEMCPY2D *copy) {
    return copy ? (struct cg_transfer){.to = SIDE(copy, dst, 0, 0, 1),
                                       .from = SIDE(copy, src, 0, 0, 1)}
                : (struct cg_transfer){0};
}

struct cg_transfer cg_transfer_3d(const CUDA_MEMCPY3D *copy) {
    return copy ? (struct cg_transfer){.to = SIDE_3D(copy, dst), .from = SIDE_3D(copy, src)}
                : (struct cg_transfer){0};
}

struct cg_transfer cg_transfer_3d_peer(const CUDA_MEMCPY3D_PEER *copy) {
    return copy ? (struct cg_transfer){.to = SIDE_3D(copy, dst), .from = SIDE_3D(copy, src)}
                : (struct cg_transfer){0};
}

struct cg_transfer cg_transfer_memset(uintptr_t start, size_t pitch, uint32_t value,
                                      size_t element_bytes, size_t count, size_t rows) {
    const struct cg_layout layout = {
        .pitch = pitch, .width = cg_size_multiply(count, element_bytes), .rows = rows, .slices = 1};
    uint32_t word = element_bytes == 1   ? (uint8_t)value * 0x01010101U
                    : element_bytes == 2 ? (uint16_t)value * 0x00010001U
                                         : value;
    return (struct cg_transfer){.to = side_of(CU_MEMORYTYPE_DEVICE, NULL, start, layout),
                                .from.extent.start = word};
}

/* 0 for packed and compressed formats, whose copies then go unchecked. */
static size_t element_bytes_of(CUarray array) {
    CUDA_ARRAY3D_DESCRIPTOR descriptor;
    if (cg_cuda.describe_array(&descriptor, array) != CUDA_SUCCESS)
        return 0;
    switch (descriptor.Format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
        return descriptor.NumChannels;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
        return 2 * descriptor.NumChannels;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return 4 * descriptor.NumChannels;
    default:
        return 0;
    }
}

static struct cg_side side_in_box(const struct cg_batch_box *box,
                                  const struct cg_batch_operand *operand,
                                  const struct cg_batch_operand *other) {
    if (operand->type != OPERAND_POINTER)
        return (struct cg_side){0};
    size_t element_bytes = other->type == OPERAND_ARRAY ? element_bytes_of(other->array) : 1;
    const struct cg_layout layout = {
        .pitch = cg_size_multiply(operand->row_elements ? operand->row_elements : box->elements,
                                  element_bytes),
        .slice_rows = operand->slice_rows ? operand->slice_rows : box->rows,
        .width = cg_size_multiply(box->elements, element_bytes),
        .rows = box->rows,
        .slices = box->slices,
    };
    return side_of(CU_MEMORYTYPE_UNIFIED, NULL, operand->start, layout);
}

struct cg_transfer cg_transfer_in_batch(const struct cg_batch *batch, size_t index) {
    if (batch->boxes) {
        const struct cg_batch_box *box = &batch->boxes[index];
        return (struct cg_transfer){.to = side_in_box(box, &box->to, &box->from),
                                    .from = side_in_box(box, &box->from, &box->to)};
    }
    struct cg_transfer transfer = {0};
    if (!batch->to || !batch->from || !batch->sizes)
        return transfer;
    cg_side_set_linear(&transfer.to, CG_CLAIM_EITHER, batch->to[index], batch->sizes[index]);
    cg_side_set_linear(&transfer.from, CG_CLAIM_EITHER, batch->from[index], batch->sizes[index]);
    return transfer;
}

enum cg_access_order cg_batch_access_order(const struct cg_batch *batch, size_t index) {
    if (batch->boxes)
        return batch->boxes[index].access_order;
    size_t chosen = batch->attribute_count;
    while (chosen && batch->first_with_attribute[chosen - 1] > index)
        chosen--;
    return chosen ? batch->attributes[chosen - 1].access_order : CG_READS_IN_ANY_ORDER;
}
