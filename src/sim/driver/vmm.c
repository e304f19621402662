/* Virtual memory management: reservations, physical memory, and mappings of one onto the other. */
#include "sim/driver/block.h"
#include "sim/driver/queue.h"
#include <sys/mman.h>

struct physical {
    enum cg_sim_tag tag;
    size_t size, references;
    char *bytes;
    enum cg_sim_space space;
};

static struct cg_sim_range *reservations;

const struct cg_sim_range *cg_sim_reservation_at(uintptr_t address) {
    return cg_sim_range_find(reservations, address, 1);
}

static bool is_granular(size_t size) {
    return size && size % CG_SIM_GRANULE == 0;
}

static CUresult reserve(CUdeviceptr *out, size_t size, size_t alignment, unsigned long long flags) {
    if (!out || flags || !is_granular(size) || (alignment & (alignment - 1)))
        return CUDA_ERROR_INVALID_VALUE;
    char *start =
        size >> 47 ? NULL
                   : cg_sim_space_map(size, alignment > CG_SIM_GRANULE ? alignment : CG_SIM_GRANULE,
                                      PROT_NONE);
    if (!start)
        return CUDA_ERROR_OUT_OF_MEMORY;
    struct cg_sim_range *range = cg_sim_new(sizeof *range);
    *out = range->start = (uintptr_t)start;
    range->size = size;
    cg_sim_range_insert(&reservations, range);
    return CUDA_SUCCESS;
}

static CUresult unreserve(CUdeviceptr start, size_t size) {
    struct cg_sim_range *range = cg_sim_range_find(reservations, start, 1);
    if (!range || range->start != start || range->size != size ||
        cg_sim_block_overlapping(start, size))
        return CUDA_ERROR_INVALID_VALUE;
    munmap((void *)start, size);
    cg_sim_range_remove(&reservations, range);
    cg_sim_delete(range);
    return CUDA_SUCCESS;
}

static CUresult create(CUmemGenericAllocationHandle *out, size_t size,
                       const CUmemAllocationProp *properties) {
    if (!out || !properties || !is_granular(size))
        return CUDA_ERROR_INVALID_VALUE;

    if (!cg_sim_device_charge(size))
        return CUDA_ERROR_OUT_OF_MEMORY;
    /* Shared, so that host memory can be mapped a second time. */
    char *bytes =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (bytes == MAP_FAILED) {
        cg_sim_device_refund(size);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    struct physical *physical = cg_sim_new(sizeof *physical);
    *physical = (struct physical){CG_SIM_TAG_PHYSICAL, size, 1, bytes,
                                  cg_sim_space_at(properties->location)};
    *out = (uintptr_t)physical;
    return CUDA_SUCCESS;
}

static CUresult release(struct physical *physical) {
    if (!cg_sim_is(physical, CG_SIM_TAG_PHYSICAL))
        return CUDA_ERROR_INVALID_VALUE;
    if (--physical->references == 0) {
        munmap(physical->bytes, physical->size);
        cg_sim_device_refund(physical->size);
        cg_sim_delete(physical);
    }
    return CUDA_SUCCESS;
}

static CUresult map(CUdeviceptr start, size_t size, size_t offset, struct physical *physical) {
    const struct cg_sim_range *range = cg_sim_reservation_at(start);
    if (!range || !cg_sim_is(physical, CG_SIM_TAG_PHYSICAL) || !is_granular(start) ||
        !is_granular(size) || size > cg_sim_range_end(range) - start ||
        cg_sim_block_overlapping(start, size))
        return CUDA_ERROR_INVALID_VALUE;
    if (offset || size != physical->size)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (physical->space == CG_SIM_PINNED &&
        mremap(physical->bytes, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, (void *)start) ==
            MAP_FAILED)
        return CUDA_ERROR_OUT_OF_MEMORY;
    struct cg_sim_block *block = cg_sim_block_add(physical->space, CG_SIM_MAPPED, start, size);
    block->owner = physical;
    block->closed = true;
    physical->references++;
    cg_sim_space_attach(start, size, physical->bytes);
    return CUDA_SUCCESS;
}

static bool is_whole_mappings(uintptr_t start, size_t size) {
    while (size) {
        const struct cg_sim_block *block = cg_sim_block_at(start);
        if (!block || block->origin != CG_SIM_MAPPED || block->range.start != start ||
            block->range.size > size)
            return false;
        start += block->range.size;
        size -= block->range.size;
    }
    return true;
}

static CUresult unmap(CUdeviceptr start, size_t size) {
    if (!size || !is_whole_mappings(start, size))
        return CUDA_ERROR_INVALID_VALUE;
    cg_sim_queue_advance_all();
    if (mmap((void *)start, size, PROT_NONE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) == MAP_FAILED)
        return CUDA_ERROR_OUT_OF_MEMORY;
    for (struct cg_sim_block *block; (block = cg_sim_block_overlapping(start, size));) {
        cg_sim_space_detach(block->range.start);
        release(block->owner);
        cg_sim_block_destroy(block);
    }
    return CUDA_SUCCESS;
}

static CUresult set_access(CUdeviceptr start, size_t size, const CUmemAccessDesc *access,
                           size_t count) {
    if (!size || !access || !count || !is_whole_mappings(start, size))
        return CUDA_ERROR_INVALID_VALUE;
    for (uintptr_t at = start; at < start + size;) {
        struct cg_sim_block *block = cg_sim_block_at(at);
        block->closed = access->flags == CU_MEM_ACCESS_FLAGS_PROT_NONE;
        at += block->range.size;
    }
    return CUDA_SUCCESS;
}

CG_SIM_FREE_ENTRY(cuMemAddressReserve,
                  (CUdeviceptr * out, size_t size, size_t alignment, CUdeviceptr hint,
                   unsigned long long flags),
                  (void)hint, reserve(out, size, alignment, flags));
CG_SIM_FREE_ENTRY(cuMemAddressFree, (CUdeviceptr start, size_t size), unreserve(start, size));
CG_SIM_FREE_ENTRY(cuMemCreate,
                  (CUmemGenericAllocationHandle * out, size_t size,
                   const CUmemAllocationProp *properties, unsigned long long flags),
                  flags ? CUDA_ERROR_INVALID_VALUE : create(out, size, properties));
CG_SIM_FREE_ENTRY(cuMemRelease, (CUmemGenericAllocationHandle handle),
                  release((struct physical *)handle));
CG_SIM_FREE_ENTRY(cuMemMap,
                  (CUdeviceptr start, size_t size, size_t offset,
                   CUmemGenericAllocationHandle handle, unsigned long long flags),
                  flags ? CUDA_ERROR_INVALID_VALUE
                        : map(start, size, offset, (struct physical *)handle));
CG_SIM_FREE_ENTRY(cuMemUnmap, (CUdeviceptr start, size_t size), unmap(start, size));
CG_SIM_FREE_ENTRY(cuMemSetAccess,
                  (CUdeviceptr start, size_t size, const CUmemAccessDesc *access, size_t count),
                  set_access(start, size, access, count));
CG_SIM_FREE_ENTRY(cuMemGetAllocationGranularity,
                  (size_t * out, const CUmemAllocationProp *properties,
                   CUmemAllocationGranularity_flags option),
                  (void)option,
                  properties ? CG_SIM_GIVE(out, CG_SIM_GRANULE) : CUDA_ERROR_INVALID_VALUE);
