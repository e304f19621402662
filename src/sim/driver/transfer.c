#include "sim/driver/transfer.h"
#include "sim/driver/array.h"
#include "sim/driver/dma.h"
#include <unistd.h>

enum {
    LARGEST_STAGED = 4 << 20,
    STAGING_BYTES = 32 << 20
};

/* One end of a CUDA_MEMCPY3D. */
struct end {
    CUmemorytype type;
    uintptr_t host, device;
    CUarray array;
    size_t x, y, z, pitch, rows;
};

static size_t staged_bytes;

static CUresult classify(struct cg_sim_side *side, size_t span, bool may_be_pageable) {
    static const enum cg_sim_memory memory_of[] = {[CG_SIM_DEVICE] = CG_SIM_SIDE_DEVICE,
                                                   [CG_SIM_PINNED] = CG_SIM_SIDE_PINNED,
                                                   [CG_SIM_MANAGED] = CG_SIM_SIDE_MANAGED};
    const struct cg_sim_block *block = cg_sim_block_at(side->start);
    side->memory = CG_SIM_SIDE_PAGEABLE;
    if (!block)
        return may_be_pageable && !cg_sim_reservation_at(side->start) ? CUDA_SUCCESS
                                                                      : CUDA_ERROR_INVALID_VALUE;
    side->memory =
        block->origin == CG_SIM_REGISTERED ? CG_SIM_SIDE_REGISTERED : memory_of[block->space];
    return cg_sim_block_covers(block, side->start, span) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cg_sim_side_of_device(struct cg_sim_side *side, uintptr_t start, size_t size) {
    side->start = start;
    return classify(side, size, false);
}

static bool fits(size_t offset, size_t size, size_t limit) {
    return size <= limit && offset <= limit - size;
}

/* Adds `count` strides to a total; false on overflow. */
static bool add_strides(size_t *total, size_t count, size_t stride) {
    size_t product;
    return !__builtin_mul_overflow(count, stride, &product) &&
           !__builtin_add_overflow(*total, product, total);
}

static CUresult reduce(struct cg_sim_side *side, struct end end, const CUDA_MEMCPY3D *copy) {
    size_t width = copy->WidthInBytes, span = width;
    uintptr_t base = end.type == CU_MEMORYTYPE_HOST ? end.host : end.device;
    if (end.type == CU_MEMORYTYPE_ARRAY) {
        if (!cg_sim_is(end.array, CG_SIM_TAG_ARRAY))
            return CUDA_ERROR_INVALID_HANDLE;
        if (!fits(end.x, width, end.array->row_bytes) ||
            !fits(end.y, copy->Height, end.array->rows) ||
            !fits(end.z, copy->Depth, end.array->slices))
            return CUDA_ERROR_INVALID_VALUE;
        base = end.array->block->range.start;
        end.pitch = end.array->row_bytes;
        end.rows = end.array->rows;
    }
    if (!base || end.type < CU_MEMORYTYPE_HOST || end.type > CU_MEMORYTYPE_UNIFIED ||
        ((copy->Height > 1 || copy->Depth > 1) && !fits(end.x, width, end.pitch)) ||
        (copy->Depth > 1 && !fits(end.y, copy->Height, end.rows)))
        return CUDA_ERROR_INVALID_VALUE;
    side->pitch = end.pitch;
    side->slice_pitch = end.pitch * end.rows;
    side->start = base + end.z * side->slice_pitch + end.y * end.pitch + end.x;
    if (!add_strides(&span, copy->Height - 1, side->pitch) ||
        !add_strides(&span, copy->Depth - 1, side->slice_pitch))
        return CUDA_ERROR_INVALID_VALUE;
    return classify(side, span, end.type != CU_MEMORYTYPE_DEVICE);
}

#define END_OF(copy, half)                                                                         \
    (struct end) {                                                                                 \
        (copy)->half##MemoryType, (uintptr_t)(copy)->half##Host, (copy)->half##Device,             \
            (copy)->half##Array, (copy)->half##XInBytes, (copy)->half##Y, (copy)->half##Z,         \
            (copy)->half##Pitch, (copy)->half##Height                                              \
    }

CUresult cg_sim_work_copy(struct cg_sim_work *work, const CUDA_MEMCPY3D *given) {
    if (!given || !given->WidthInBytes || !given->Height || !given->Depth)
        return CUDA_ERROR_INVALID_VALUE;
    *work = (struct cg_sim_work){.kind = CG_SIM_WORK_COPY, .copy.given = *given};
    CG_SIM_TRY(reduce(&work->copy.to, END_OF(given, dst), given));
    return reduce(&work->copy.from, END_OF(given, src), given);
}

CUresult cg_sim_work_memset(struct cg_sim_work *work, const CUDA_MEMSET_NODE_PARAMS *given) {
    size_t span = 0;
    if (!given || !given->width || !given->height)
        return CUDA_ERROR_INVALID_VALUE;
    unsigned element = given->elementSize;
    if ((element != 1 && element != 2 && element != 4) || given->dst % element ||
        !add_strides(&span, given->width, element) ||
        (given->height > 1 && (given->pitch < span || given->pitch % element)) ||
        !add_strides(&span, given->height - 1, given->pitch))
        return CUDA_ERROR_INVALID_VALUE;
    *work = (struct cg_sim_work){.kind = CG_SIM_WORK_MEMSET, .memset.given = *given};
    return cg_sim_side_of_device(&work->memset.to, given->dst, span);
}

/* The bytes at an offset into a side, cutting `size` to those that are contiguous. */
static struct cg_sim_bytes reach(const struct cg_sim_side *side, size_t offset, size_t *size) {
    char *address = (char *)side->start + offset;
    if (side->memory <= CG_SIM_SIDE_REGISTERED)
        return (struct cg_sim_bytes){address, side->memory == CG_SIM_SIDE_REGISTERED};
    char *bytes = cg_sim_space_backing(side->start + offset, size);
    if (!bytes)
        cg_sim_fault = CUDA_ERROR_ILLEGAL_ADDRESS;
    return (struct cg_sim_bytes){bytes, bytes == address};
}

static void fill_row(const struct cg_sim_side *side, size_t offset, size_t size, uint32_t word) {
    for (size_t piece; size; offset += piece, size -= piece) {
        piece = size;
        struct cg_sim_bytes to = reach(side, offset, &piece);
        if (!to.at)
            return;
        cg_sim_dma_fill(to, word, piece);
    }
}

static void copy_row(const struct cg_sim_copy *copy, size_t y, size_t z) {
    for (size_t done = 0, piece; done < copy->given.WidthInBytes; done += piece) {
        piece = copy->given.WidthInBytes - done;
        struct cg_sim_bytes to =
            reach(&copy->to, z * copy->to.slice_pitch + y * copy->to.pitch + done, &piece);
        struct cg_sim_bytes from =
            reach(&copy->from, z * copy->from.slice_pitch + y * copy->from.pitch + done, &piece);
        if (!to.at || !from.at)
            return;
        cg_sim_dma_move(to, from, piece);
    }
}

void cg_sim_copy_run(const struct cg_sim_copy *copy) {
    for (size_t z = 0; z < copy->given.Depth; z++)
        for (size_t y = 0; y < copy->given.Height; y++)
            copy_row(copy, y, z);
}

static size_t packed_bytes(const struct cg_sim_copy *copy) {
    return copy->given.WidthInBytes * copy->given.Height * copy->given.Depth;
}

bool cg_sim_copy_stage(struct cg_sim_copy *copy) {
    size_t size = packed_bytes(copy), width = copy->given.WidthInBytes;
    if (size > LARGEST_STAGED || staged_bytes + size > STAGING_BYTES)
        return false;
    staged_bytes += size;
    copy->staged = cg_sim_new(size);
    struct cg_sim_copy first_leg = *copy;
    first_leg.to = (struct cg_sim_side){(uintptr_t)copy->staged, width, width * copy->given.Height,
                                        CG_SIM_SIDE_PAGEABLE};
    cg_sim_copy_run(&first_leg);
    copy->from = first_leg.to;
    return true;
}

void cg_sim_copy_unstage(struct cg_sim_copy *copy) {
    if (copy->staged)
        staged_bytes -= packed_bytes(copy);
    cg_sim_delete(copy->staged);
}

void cg_sim_memset_run(const struct cg_sim_memset *set) {
    const CUDA_MEMSET_NODE_PARAMS *given = &set->given;
    uint32_t word = given->value;
    if (given->elementSize < 4)
        word = given->elementSize == 1 ? (word & 0xff) * 0x01010101U : (word & 0xffff) * 0x10001U;
    for (size_t y = 0; y < given->height; y++)
        fill_row(&set->to, y * given->pitch, given->width * given->elementSize, word);
}

/* The GPU maps host memory by whole pages, and only those that are registered. */
static size_t registered_bytes_at(uintptr_t start) {
    uintptr_t end = start, page = getpagesize();
    for (const struct cg_sim_block *block;
         (block = cg_sim_block_at(end)) && block->origin == CG_SIM_REGISTERED;)
        end = (cg_sim_range_end(&block->range) + page - 1) / page * page;
    return end - start;
}

void cg_sim_effect_run(const struct cg_sim_effect *effect) {
    if (effect->count) {
        size_t registered = registered_bytes_at(effect->address);
        const struct cg_sim_side side = {.start = effect->address,
                                         .memory = registered ? CG_SIM_SIDE_REGISTERED
                                                              : CG_SIM_SIDE_DEVICE};
        if (registered && registered < effect->count)
            cg_sim_fault = CUDA_ERROR_ILLEGAL_ADDRESS;
        else
            fill_row(&side, 0, effect->count, effect->byte * 0x01010101U);
    }
    if (effect->fault)
        cg_sim_fault = effect->fault;
}

bool cg_sim_value_run(const struct cg_sim_value *value) {
    size_t size = value->bytes;
    bool wide = size == sizeof(uint64_t);
    struct cg_sim_bytes word = reach(&value->at, 0, &size);
    if (!word.at)
        return true;
    if (!value->is_wait) {
        cg_sim_dma_store(word, value->value, value->bytes);
        return true;
    }
    uint64_t now = cg_sim_dma_load(word, value->bytes);
    switch (value->comparison) {
    case CU_STREAM_WAIT_VALUE_EQ:
        return now == value->value;
    case CU_STREAM_WAIT_VALUE_AND:
        return now & value->value;
    case CU_STREAM_WAIT_VALUE_NOR:
        return ~(now | value->value) & (wide ? UINT64_MAX : UINT32_MAX);
    default:
        return wide ? (int64_t)(now - value->value) >= 0 : (int32_t)(now - value->value) >= 0;
    }
}
