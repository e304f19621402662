/* Entries that ask about an address, or give a hint about managed memory. */
#include "sim/driver/block.h"
#include "sim/driver/stream.h"

#define ANSWER(type, value) (*(type *)out = (value), CUDA_SUCCESS)

/* Without a block, gives the defaults that cuPointerGetAttributes uses for an unknown address. */
static CUresult describe(void *out, CUpointer_attribute attribute, CUdeviceptr address,
                         const struct cg_sim_block *block) {
    static const struct cg_sim_block unknown;
    bool known = block;
    if (!out)
        return CUDA_ERROR_INVALID_VALUE;
    if (!known)
        block = &unknown;
    const struct cg_sim_range *range =
        block->origin == CG_SIM_MAPPED ? cg_sim_reservation_at(address) : &block->range;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return ANSWER(CUcontext, block->context);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return ANSWER(unsigned, !known                          ? 0
                                : block->space == CG_SIM_PINNED ? CU_MEMORYTYPE_HOST
                                                                : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        return ANSWER(CUdeviceptr, known ? address : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        return ANSWER(CUdeviceptr, known && block->space == CG_SIM_DEVICE ? 0 : address);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        return ANSWER(unsigned long long, block->id);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        return ANSWER(unsigned, block->space == CG_SIM_MANAGED);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return ANSWER(int, known ? block->device : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        return ANSWER(CUdeviceptr, range->start);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        return ANSWER(size_t, range->size);
    case CU_POINTER_ATTRIBUTE_MAPPED:
        return ANSWER(unsigned, known);
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
        return ANSWER(unsigned, block->space == CG_SIM_MANAGED);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        return ANSWER(void *, block->origin == CG_SIM_POOLED ? block->owner : NULL);
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
        return ANSWER(unsigned,
                      known && block->space == CG_SIM_DEVICE && block->origin == CG_SIM_ALLOCATED);
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
        return ANSWER(uint64_t,
                      block->origin == CG_SIM_POOLED ? block->flags : CU_MEM_HANDLE_TYPE_NONE);
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
        return ANSWER(unsigned,
                      known && !block->closed ? CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE : 0);
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}

static CUresult get_attribute(void *out, CUpointer_attribute attribute, CUdeviceptr address) {
    const struct cg_sim_block *block = cg_sim_block_at(address);
    if (!block || (attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER && block->space == CG_SIM_DEVICE))
        return CUDA_ERROR_INVALID_VALUE;
    return describe(out, attribute, address, block);
}

static CUresult get_attributes(unsigned count, const CUpointer_attribute *attributes, void **out,
                               CUdeviceptr address) {
    const struct cg_sim_block *block = cg_sim_block_at(address);
    if (!count || !attributes || !out)
        return CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < count; i++)
        CG_SIM_TRY(describe(out[i], attributes[i], address, block));
    return CUDA_SUCCESS;
}

static CUresult get_range(CUdeviceptr *start, size_t *size, CUdeviceptr address) {
    const struct cg_sim_block *block = cg_sim_block_at(address);
    if (!block)
        return CUDA_ERROR_NOT_FOUND;
    (void)CG_SIM_GIVE(start, block->range.start);
    (void)CG_SIM_GIVE(size, block->range.size);
    return CUDA_SUCCESS;
}

static bool is_in(enum cg_sim_space space, uintptr_t start, size_t size) {
    const struct cg_sim_block *block = cg_sim_block_at(start);
    return block && block->space == space && cg_sim_block_covers(block, start, size);
}

static CUresult advise(CUdeviceptr start, size_t size, int device) {
    if (!size || !is_in(CG_SIM_MANAGED, start, size))
        return CUDA_ERROR_INVALID_VALUE;
    return cg_sim_is_device(device) || device == CU_DEVICE_CPU ? CUDA_SUCCESS
                                                               : CUDA_ERROR_INVALID_DEVICE;
}

static CUresult prefetch(CUdeviceptr start, size_t size, int device, CUstream stream) {
    CG_SIM_TRY(advise(start, size, device));
    return cg_sim_stream_submit(stream, &(struct cg_sim_work){.kind = CG_SIM_WORK_EMPTY});
}

static CUresult attach(CUstream stream, CUdeviceptr start, size_t size, unsigned flags) {
    const struct cg_sim_block *block = cg_sim_block_at(start);
    bool is_legacy = stream == CU_STREAM_LEGACY || (!stream && !cg_sim_is_per_thread_call());
    if (!flags || (flags == CU_MEM_ATTACH_SINGLE && is_legacy))
        return CUDA_ERROR_INVALID_VALUE;
    if (!block || block->range.start != start || (size && size != block->range.size))
        return CUDA_ERROR_INVALID_VALUE;
    return prefetch(start, block->range.size, 0, stream);
}

CG_SIM_FREE_ENTRY(cuPointerGetAttribute,
                  (void *out, CUpointer_attribute attribute, CUdeviceptr address),
                  get_attribute(out, attribute, address));
CG_SIM_FREE_ENTRY(cuPointerGetAttributes,
                  (unsigned count, CUpointer_attribute *attributes, void **out,
                   CUdeviceptr address),
                  get_attributes(count, attributes, out, address));
CG_SIM_ENTRY(cuMemGetAddressRange_v2, (CUdeviceptr * start, size_t *size, CUdeviceptr address),
             get_range(start, size, address));
CG_SIM_ENTRY(cuMemHostGetDevicePointer_v2, (CUdeviceptr * out, void *host, unsigned flags),
             !flags && is_in(CG_SIM_PINNED, (uintptr_t)host, 1) ? CG_SIM_GIVE(out, (uintptr_t)host)
                                                                : CUDA_ERROR_INVALID_VALUE);
CG_SIM_ENTRY(cuMemHostGetFlags, (unsigned *out, void *host),
             is_in(CG_SIM_PINNED, (uintptr_t)host, 1)
                 ? CG_SIM_GIVE(out,
                               cg_sim_block_at((uintptr_t)host)->flags | CU_MEMHOSTALLOC_DEVICEMAP)
                 : CUDA_ERROR_INVALID_VALUE);
/* Only a handle: no kernel here reads a texture. A view needs an array. */
static CUresult create_texture(CUtexObject *result, const CUDA_RESOURCE_DESC *resource,
                               const CUDA_TEXTURE_DESC *texture,
                               const CUDA_RESOURCE_VIEW_DESC *view) {
    static CUtexObject last;
    if (!result || !resource || !texture || (view && resource->resType >= CU_RESOURCE_TYPE_LINEAR))
        return CUDA_ERROR_INVALID_VALUE;
    *result = ++last;
    return CUDA_SUCCESS;
}

CG_SIM_ENTRY(cuMemAdvise, (CUdeviceptr start, size_t size, CUmem_advise advice, CUdevice device),
             advise(start, size, advice > CU_MEM_ADVISE_UNSET_READ_MOSTLY ? device : 0));
CG_SIM_ENTRY(cuTexObjectCreate,
             (CUtexObject * result, const CUDA_RESOURCE_DESC *resource,
              const CUDA_TEXTURE_DESC *texture, const CUDA_RESOURCE_VIEW_DESC *view),
             create_texture(result, resource, texture, view));
CG_SIM_TWINS(cuMemPrefetchAsync, _ptsz,
             (CUdeviceptr start, size_t size, CUdevice device, CUstream stream),
             prefetch(start, size, device, stream));
CG_SIM_TWINS(cuStreamAttachMemAsync, _ptsz,
             (CUstream stream, CUdeviceptr start, size_t size, unsigned flags),
             attach(stream, start, size, flags));

#if CUDA_VERSION >= 12020
static int device_of(CUmemLocation location) {
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : CU_DEVICE_CPU;
}

CG_SIM_ENTRY(cuMemAdvise_v2,
             (CUdeviceptr start, size_t size, CUmem_advise advice, CUmemLocation location),
             advise(start, size,
                    advice > CU_MEM_ADVISE_UNSET_READ_MOSTLY ? device_of(location) : 0));
CG_SIM_TWINS(cuMemPrefetchAsync_v2, _ptsz,
             (CUdeviceptr start, size_t size, CUmemLocation location, unsigned flags,
              CUstream stream),
             flags ? CUDA_ERROR_INVALID_VALUE : prefetch(start, size, device_of(location), stream));
#endif
