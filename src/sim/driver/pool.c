/* Stream-ordered allocation. */
#include "sim/driver/block.h"
#include "sim/driver/context.h"
#include "sim/driver/stream.h"

struct CUmemPoolHandle_st {
    enum cg_sim_tag tag;
    enum cg_sim_space space;
    CUdevice device;
    unsigned handle_types;
    cuuint64_t release_threshold;
};

static struct CUmemPoolHandle_st default_pools[CG_SIM_DEVICES] = {
    {.tag = CG_SIM_TAG_POOL}, {.tag = CG_SIM_TAG_POOL, .device = 1}};
static CUmemoryPool current_pools[CG_SIM_DEVICES] = {&default_pools[0], &default_pools[1]};

/* Stream order lets an allocation take over the block that its stream is about to release. */
static struct cg_sim_block *take_over(CUstream stream, size_t size, CUmemoryPool pool) {
    struct cg_sim_block *block = cg_sim_block_at(stream->last_release.start);
    if (!block || block->id != stream->last_release.id || block->owner != pool ||
        cg_sim_round_up(size, CG_SIM_ALIGNMENT) !=
            cg_sim_round_up(block->range.size, CG_SIM_ALIGNMENT))
        return NULL;
    block->id = cg_sim_new_id();
    block->range.size = size;
    block->closed = false;
    return block;
}

static CUresult allocate(CUdeviceptr *out, size_t size, CUmemoryPool pool, CUstream stream) {
    if (!out || !cg_sim_is(pool, CG_SIM_TAG_POOL))
        return CUDA_ERROR_INVALID_VALUE;
    CG_SIM_TRY(cg_sim_stream_use(&stream));
    if (!size)
        return CG_SIM_GIVE(out, 0);
    enum cg_sim_origin origin = stream->capture ? CG_SIM_OF_GRAPH : CG_SIM_POOLED;
    struct cg_sim_block *block = stream->capture ? NULL : take_over(stream, size, pool);
    if (!block && cg_sim_block_create(pool->space, origin, size, &block)) {
        cg_sim_queue_advance_all(); /* queued releases may make room */
        CG_SIM_TRY(cg_sim_block_create(pool->space, origin, size, &block));
    }
    block->owner = pool;
    block->flags = pool->handle_types;
    block->device = pool->device;
    *out = block->range.start;
    return stream->capture
               ? cg_sim_stream_submit(stream, &(struct cg_sim_work){.kind = CG_SIM_WORK_ALLOCATE})
               : CUDA_SUCCESS;
}

static CUresult allocate_by_stream(CUdeviceptr *out, size_t size, CUstream stream) {
    CG_SIM_TRY(cg_sim_stream_find(&stream));
    return allocate(out, size, current_pools[stream->context->device], stream);
}

static CUresult release(CUdeviceptr start, CUstream stream) {
    CG_SIM_TRY(cg_sim_stream_use(&stream));
    struct cg_sim_block *block = cg_sim_block_at(start);
    if (!start)
        return CUDA_SUCCESS;
    if (!block || block->range.start != start || block->closed ||
        (block->space != CG_SIM_DEVICE && block->origin != CG_SIM_POOLED))
        return CUDA_ERROR_INVALID_VALUE;
    struct cg_sim_work work = {.kind = CG_SIM_WORK_RELEASE};
    if (block->origin != CG_SIM_OF_GRAPH) { /* a graph's block stays, for its next launch */
        if (stream->capture ||
            (block->origin != CG_SIM_POOLED && block->origin != CG_SIM_ALLOCATED))
            return CUDA_ERROR_INVALID_VALUE;
        block->closed = true;
        work.release = (struct cg_sim_release){start, block->id};
        if (block->origin == CG_SIM_POOLED)
            stream->last_release = work.release;
    }
    return cg_sim_stream_submit(stream, &work);
}

static CUresult create(CUmemoryPool *out, const CUmemPoolProps *properties) {
    if (!out || !properties)
        return CUDA_ERROR_INVALID_VALUE;
    CUdevice device =
        cg_sim_space_at(properties->location) == CG_SIM_DEVICE ? properties->location.id : 0;
    if (!cg_sim_is_device(device))
        return CUDA_ERROR_INVALID_VALUE;
    *out = cg_sim_new(sizeof **out);
    (*out)->tag = CG_SIM_TAG_POOL;
    (*out)->device = device;
    (*out)->handle_types = properties->handleTypes;
    (*out)->space = cg_sim_space_at(properties->location);
    return CUDA_SUCCESS;
}

static CUresult check(CUmemoryPool pool) {
    return cg_sim_is(pool, CG_SIM_TAG_POOL) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult destroy(CUmemoryPool pool) {
    if (check(pool) || pool == &default_pools[pool->device])
        return CUDA_ERROR_INVALID_VALUE;
    if (pool == current_pools[pool->device])
        current_pools[pool->device] = &default_pools[pool->device];
    cg_sim_delete(pool);
    return CUDA_SUCCESS;
}

static CUresult access_attribute(CUmemoryPool pool, CUmemPool_attribute attribute,
                                 cuuint64_t *value, bool set) {
    if (check(pool) || !value)
        return CUDA_ERROR_INVALID_VALUE;
    if (attribute != CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (set)
        pool->release_threshold = *value;
    else
        *value = pool->release_threshold;
    return CUDA_SUCCESS;
}

CG_SIM_TWINS(cuMemAllocAsync, _ptsz, (CUdeviceptr * out, size_t size, CUstream stream),
             allocate_by_stream(out, size, stream));
CG_SIM_TWINS(cuMemAllocFromPoolAsync, _ptsz,
             (CUdeviceptr * out, size_t size, CUmemoryPool pool, CUstream stream),
             allocate(out, size, pool, stream));
CG_SIM_TWINS(cuMemFreeAsync, _ptsz, (CUdeviceptr start, CUstream stream), release(start, stream));
CG_SIM_FREE_ENTRY(cuMemPoolCreate, (CUmemoryPool * out, const CUmemPoolProps *properties),
                  create(out, properties));
CG_SIM_FREE_ENTRY(cuMemPoolDestroy, (CUmemoryPool pool), destroy(pool));
CG_SIM_FREE_ENTRY(cuMemPoolSetAccess,
                  (CUmemoryPool pool, const CUmemAccessDesc *access, size_t count),
                  access &&count ? check(pool) : CUDA_ERROR_INVALID_VALUE);
CG_SIM_FREE_ENTRY(cuMemPoolTrimTo, (CUmemoryPool pool, size_t keep), (void)keep, check(pool));
CG_SIM_FREE_ENTRY(cuMemPoolSetAttribute,
                  (CUmemoryPool pool, CUmemPool_attribute attribute, void *value),
                  access_attribute(pool, attribute, value, true));
CG_SIM_FREE_ENTRY(cuMemPoolGetAttribute,
                  (CUmemoryPool pool, CUmemPool_attribute attribute, void *value),
                  access_attribute(pool, attribute, value, false));
CG_SIM_FREE_ENTRY(cuDeviceGetDefaultMemPool, (CUmemoryPool * out, CUdevice device),
                  CG_SIM_ON_DEVICE(CG_SIM_GIVE(out, &default_pools[device])));
CG_SIM_FREE_ENTRY(cuDeviceGetMemPool, (CUmemoryPool * out, CUdevice device),
                  CG_SIM_ON_DEVICE(CG_SIM_GIVE(out, current_pools[device])));
CG_SIM_FREE_ENTRY(cuDeviceSetMemPool, (CUdevice device, CUmemoryPool pool),
                  check(pool) || pool->device != device
                      ? CUDA_ERROR_INVALID_VALUE
                      : (current_pools[device] = pool, CUDA_SUCCESS));
