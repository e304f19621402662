/* The calls that make and release memory. */
#pragma once

#include "hooks/cuda/hook.h"

enum cg_allocator {
    CG_ALLOCATE_DEVICE,
    CG_ALLOCATE_MANAGED,
    CG_ALLOCATE_PINNED,
    CG_ALLOCATE_PINNED_WITH_FLAGS
};

/* These three make the real call themselves, with other arguments or not at all, and return false.
 */
bool cg_on_allocate(struct cg_hook *hook, enum cg_allocator allocator, void **result, size_t bytes,
                    unsigned flags);
bool cg_on_release(struct cg_hook *hook, enum cg_releaser releaser, uintptr_t start,
                   CUstream stream);
bool cg_on_unmap(struct cg_hook *hook, CUdeviceptr start, size_t bytes);

/* False if it has made the call itself, for a block with a guard. `pool` is NULL if the entry takes
 * none. */

/* The start of CUmemPoolProps, whose limit older headers lack. */
struct cg_pool_properties {
    int type, handle_types, location[2];
    void *security_attributes;
    size_t most_bytes;
};

bool cg_on_create_pool(const struct cg_pool_properties *properties);
bool cg_on_allocate_pooled(struct cg_hook *hook, CUdeviceptr *result, size_t bytes,
                           void *const *pool, CUstream stream);

/* Memory that gets bounds and no guards. */
void cg_after_allocate_bare(struct cg_hook *hook, enum cg_cuda_kind kind, const CUdeviceptr *result,
                            size_t bytes);
void cg_after_import(struct cg_hook *hook, const CUdeviceptr *result);
void cg_after_map(struct cg_hook *hook, CUdeviceptr start, size_t bytes);
bool cg_on_register(void *start);
void cg_after_register(struct cg_hook *hook, void *start, size_t bytes, unsigned flags);
void cg_after_symbol(struct cg_hook *hook, const CUdeviceptr *start, const size_t *bytes,
                     void *module, const char *name);
bool cg_on_unload(void *module);
