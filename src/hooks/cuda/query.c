#include "hooks/cuda/query.h"

static struct cg_cuda_block *padded_block_at(uintptr_t address) {
    struct cg_cuda_block *record = cg_cuda_block_at(address);
    return record && record->state == CG_CUDA_LIVE && record->reserved_bytes != record->block.size
               ? record
               : NULL;
}

bool cg_hide_quarantine(CUdeviceptr *address) {
    static const char stranger;
    cg_event_may_be_shared(*address);
    const struct cg_cuda_block *record = cg_cuda_block_at(*address);
    if (record && record->state == CG_CUDA_QUARANTINED)
        *address = (uintptr_t)&stranger;
    return true;
}

void cg_after_address_range(struct cg_hook *hook, CUdeviceptr address, CUdeviceptr *start,
                            size_t *bytes) {
    const struct cg_cuda_block *record = hook->result ? NULL : padded_block_at(address);
    if (record && start)
        *start = record->block.start;
    if (record && bytes)
        *bytes = record->block.size;
}

void cg_after_attributes(struct cg_hook *hook, CUdeviceptr address, unsigned count,
                         const CUpointer_attribute *attributes, void **values) {
    for (unsigned i = 0; !hook->result && i < count; i++) {
        if (attributes[i] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
            cg_after_address_range(hook, address, values[i], NULL);
        if (attributes[i] == CU_POINTER_ATTRIBUTE_RANGE_SIZE)
            cg_after_address_range(hook, address, NULL, values[i]);
    }
}

void cg_after_device_pointer(void *address) {
    struct cg_cuda_block *record = padded_block_at((uintptr_t)address);
    if (record)
        record->kernels_may_reach = true;
}

/* Managed memory is attached whole: the driver wants its own base, and its own size or 0. */
bool cg_on_attach(CUdeviceptr *start, size_t *bytes) {
    const struct cg_cuda_block *record = padded_block_at(*start);
    if (!record || record->kind != CG_CUDA_MANAGED || *start != record->block.start)
        return true;
    *start = record->base;
    if (*bytes == record->block.size)
        *bytes = record->reserved_bytes;
    return true;
}
