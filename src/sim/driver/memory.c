/* Entries that allocate, register and release device, managed and pinned memory. */
#include "sim/driver/block.h"
#include "sim/driver/capture.h"
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static CUresult allocate(CUdeviceptr *out, enum cg_sim_space space, size_t size, unsigned flags) {
    struct cg_sim_block *block;
    if (!out)
        return CUDA_ERROR_INVALID_VALUE;
    CG_SIM_TRY(cg_sim_capture_check_unsafe());
    CG_SIM_TRY(cg_sim_block_create(space, CG_SIM_ALLOCATED, size, &block));
    block->flags = flags;
    *out = block->range.start;
    return CUDA_SUCCESS;
}

static CUresult allocate_pitched(CUdeviceptr *out, size_t *pitch, size_t width, size_t height,
                                 unsigned element) {
    size_t size;
    if (!pitch || (element != 4 && element != 8 && element != 16))
        return CUDA_ERROR_INVALID_VALUE;
    if (width > CG_SIM_DEVICE_BYTES ||
        __builtin_mul_overflow(cg_sim_round_up(width, CG_SIM_ALIGNMENT), height, &size))
        return CUDA_ERROR_OUT_OF_MEMORY;
    CG_SIM_TRY(allocate(out, CG_SIM_DEVICE, size, 0));
    *pitch = size / height;
    return CUDA_SUCCESS;
}

static CUresult allocate_pinned(void **out, size_t size, unsigned flags) {
    CUdeviceptr start = 0;
    if (!out || flags > 7)
        return CUDA_ERROR_INVALID_VALUE;
    if (size)
        CG_SIM_TRY(allocate(&start, CG_SIM_PINNED, size, flags));
    *out = (void *)start;
    return CUDA_SUCCESS;
}

/* Waits for the block's own context alone, as the real driver does, and then releases the block. */
static CUresult release(struct cg_sim_block *block) {
    uintptr_t start = block->range.start;
    uint64_t id = block->id;
    CG_SIM_TRY(cg_sim_capture_check_unsafe());
    if (block->origin != CG_SIM_POOLED)
        CG_SIM_TRY(cg_sim_queue_finish(block->context));
    block = cg_sim_block_at(start); /* the wait let other threads in */
    if (!block || block->id != id)
        return CUDA_ERROR_INVALID_VALUE;
    cg_sim_block_destroy(block);
    return CUDA_SUCCESS;
}

static CUresult free_block(uintptr_t start, bool pinned) {
    struct cg_sim_block *block = cg_sim_block_at(start);
    if (!start)
        return CUDA_SUCCESS;
    if (!block || block->range.start != start || block->closed ||
        pinned != (block->space == CG_SIM_PINNED))
        return CUDA_ERROR_INVALID_VALUE;
    if (block->origin == CG_SIM_OF_GRAPH)
        return CUDA_SUCCESS;
    return block->origin == CG_SIM_ALLOCATED || block->origin == CG_SIM_POOLED
               ? release(block)
               : CUDA_ERROR_INVALID_VALUE;
}

/* Has the kernel add 0 to the word. */
static bool is_writable(uintptr_t word) {
    return syscall(SYS_futex, word, FUTEX_WAKE_OP_PRIVATE, 0, NULL, word,
                   FUTEX_OP(FUTEX_OP_ADD, 0, 0, 0)) >= 0;
}

static CUresult register_range(uintptr_t start, size_t size, unsigned flags) {
    size_t lead = start % (size_t)sysconf(_SC_PAGESIZE);
    if (!start || !size || size >> 47 || flags > 15)
        return CUDA_ERROR_INVALID_VALUE;
    CG_SIM_TRY(cg_sim_capture_check_unsafe());
    struct cg_sim_block *known = cg_sim_block_overlapping(start, size);
    if (known)
        return known->origin == CG_SIM_REGISTERED ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED
                                                  : CUDA_ERROR_INVALID_VALUE;
    if (msync((void *)(start - lead), size + lead, MS_ASYNC)) /* fails on unmapped pages */
        return CUDA_ERROR_INVALID_VALUE;
    if (!(flags & CU_MEMHOSTREGISTER_READ_ONLY) && !is_writable(start - lead))
        return CUDA_ERROR_INVALID_VALUE;
    cg_sim_block_add(CG_SIM_PINNED, CG_SIM_REGISTERED, start, size)->flags = flags;
    return CUDA_SUCCESS;
}

static CUresult unregister_range(uintptr_t start) {
    struct cg_sim_block *block = cg_sim_block_at(start);
    if (!block)
        return start ? CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED : CUDA_ERROR_INVALID_VALUE;
    return block->origin == CG_SIM_REGISTERED && block->range.start == start
               ? release(block)
               : CUDA_ERROR_INVALID_VALUE;
}

static CUresult get_info(size_t *available, size_t *total) {
    (void)CG_SIM_GIVE(available, cg_sim_device_free_bytes());
    (void)CG_SIM_GIVE(total, CG_SIM_DEVICE_BYTES);
    return CUDA_SUCCESS;
}

CG_SIM_ENTRY(cuMemGetInfo_v2, (size_t * available, size_t *total), get_info(available, total));
CG_SIM_ENTRY(cuMemAlloc_v2, (CUdeviceptr * out, size_t size),
             allocate(out, CG_SIM_DEVICE, size, 0));
CG_SIM_ENTRY(cuMemAllocPitch_v2,
             (CUdeviceptr * out, size_t *pitch, size_t width, size_t height, unsigned element),
             allocate_pitched(out, pitch, width, height, element));
CG_SIM_ENTRY(cuMemAllocManaged, (CUdeviceptr * out, size_t size, unsigned flags),
             flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST
                 ? allocate(out, CG_SIM_MANAGED, size, flags)
                 : CUDA_ERROR_INVALID_VALUE);
CG_SIM_ENTRY(cuMemFree_v2, (CUdeviceptr start), free_block(start, false));
CG_SIM_ENTRY(cuMemHostAlloc, (void **out, size_t size, unsigned flags),
             allocate_pinned(out, size, flags));
CG_SIM_ENTRY(cuMemAllocHost_v2, (void **out, size_t size), allocate_pinned(out, size, 0));
CG_SIM_ENTRY(cuMemFreeHost, (void *start), free_block((uintptr_t)start, true));
CG_SIM_ENTRY(cuMemHostRegister_v2, (void *start, size_t size, unsigned flags),
             register_range((uintptr_t)start, size, flags));
CG_SIM_ENTRY(cuMemHostUnregister, (void *start), unregister_range((uintptr_t)start));
