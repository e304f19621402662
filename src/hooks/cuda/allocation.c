#include "hooks/cuda/allocation.h"

#include "base/intern.h"
#include "base/options.h"
#include "hooks/cuda/capture.h"
#include "hooks/cuda/kernel.h"
#include "hooks/cuda/side_stream.h"
#include "hooks/cuda/stream.h"
#include "memory/guard.h"
#include "model/padding.h"
#include "model/resolve.h"
#include "model/services.h"
#include "report/summary.h"
#include <string.h>

static enum cg_cuda_kind kind_from(enum cg_allocator allocator) {
    if (allocator == CG_ALLOCATE_DEVICE)
        return CG_CUDA_DEVICE;
    return allocator == CG_ALLOCATE_MANAGED ? CG_CUDA_MANAGED : CG_CUDA_PINNED;
}

static enum cg_space space_of(enum cg_cuda_kind kind) {
    if (kind == CG_CUDA_MANAGED)
        return CG_SPACE_MANAGED;
    return kind == CG_CUDA_PINNED || kind == CG_CUDA_REGISTERED ? CG_SPACE_PINNED : CG_SPACE_DEVICE;
}

static CUresult allocate(const struct cg_hook *hook, enum cg_allocator allocator, void **result,
                         size_t bytes, unsigned flags) {
    if (allocator == CG_ALLOCATE_DEVICE || allocator == CG_ALLOCATE_PINNED)
        return ((CUresult(*)(void **, size_t))hook->real)(result, bytes);
    return ((CUresult(*)(void **, size_t, unsigned))hook->real)(result, bytes, flags);
}

static bool can_guard(enum cg_cuda_kind kind) {
    /* Padding would hide a kernel's small overrun from it. */
    if (cg_run.has_compute_sanitizer && kind != CG_CUDA_PINNED)
        return false;
    CUdevice device = 0;
    int is_concurrent = 0; /* if not, the host faults on managed memory while any kernel runs */
    return kind != CG_CUDA_MANAGED ||
           (cg_cuda.current_device(&device) == CUDA_SUCCESS &&
            cg_cuda.device_attribute(&is_concurrent, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS,
                                     device) == CUDA_SUCCESS &&
            is_concurrent);
}

/* The current context may be a green one, whose memory belongs to the primary. */
static void *owner_of(uintptr_t address) {
    void *context = cg_services->describe(address).context;
    return context ? context : cg_current_context();
}

static void fill_with_nan(const struct cg_cuda_block *model) {
    if (model->kind == CG_CUDA_PINNED)
        memset((void *)model->block.start, CG_NAN_BYTE, model->block.size);
    else
        cg_side_stream_fill(model->owner, model->block.start, model->block.size);
}

static bool allocate_and_record(struct cg_hook *hook, enum cg_allocator allocator, void **result,
                                size_t bytes, unsigned flags, struct cg_padding padding) {
    hook->result = allocate(hook, allocator, result, padding.reserved_bytes, flags);
    if (hook->result || !bytes)
        return hook->result != CUDA_ERROR_OUT_OF_MEMORY;
    struct cg_cuda_block model = {
        .kind = kind_from(allocator),
        .base = (uintptr_t)*result,
        .reserved_bytes = padding.reserved_bytes,
        .wasted_bytes = padding.wasted_bytes,
        .page_room = padding.page_room,
        .owner = owner_of((uintptr_t)*result),
        .block = {.size = bytes, .space = space_of(kind_from(allocator))},
        .is_write_combined =
            allocator == CG_ALLOCATE_PINNED_WITH_FLAGS && (flags & CU_MEMHOSTALLOC_WRITECOMBINED),
        .kernels_may_reach =
            allocator == CG_ALLOCATE_MANAGED || (flags & CU_MEMHOSTALLOC_DEVICEMAP),
    };
    cg_side_streams_note_context(model.owner);
    *result = (void *)cg_event_allocated(&hook->call, &model);
    if (!*result)
        cg_services->release(&model);
    else if (padding.reserved_bytes == bytes)
        cg_count(CG_COUNT_UNGUARDED_BLOCKS);
    if (model.kind == CG_CUDA_PINNED)
        cg_fresh_fill(*result, 0, model.block.size);
    if (*result && cg_options.fill == CG_FILL_NAN)
        fill_with_nan(&model);
    return *result;
}

bool cg_on_allocate(struct cg_hook *hook, enum cg_allocator allocator, void **result, size_t bytes,
                    unsigned flags) {
    enum cg_cuda_kind kind = kind_from(allocator);
    enum cg_page_room room =
        kind == CG_CUDA_DEVICE ? CG_SHARES_PAGES : cg_event_will_allocate_for_host(&hook->call);
    const struct cg_padding bare = {.reserved_bytes = bytes};
    struct cg_padding padding =
        can_guard(kind) ? cg_padding_for(kind, bytes, cg_cuda_blocks_totals(CG_CUDA_LIVE), room)
                        : bare;
    hook->past->bytes = bytes;
    /* Neither padding nor the quarantine may be the reason for a failure. */
    if (!allocate_and_record(hook, allocator, result, bytes, flags, padding)) {
        bool has_room = !cg_capture_is_under_way() && cg_event_out_of_memory(&hook->call);
        if (has_room || padding.reserved_bytes != bytes)
            allocate_and_record(hook, allocator, result, bytes, flags, bare);
    }
    cg_event_allocation_returned(&hook->call, hook->result, space_of(kind), bytes, result);
    return false;
}

/* Only an allocation shows whether its pool is the host's, another device's or exportable. */
static bool is_private_device_memory(CUdeviceptr start) {
    CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                        CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES};
    CUdevice device = 0, current = 0;
    uint64_t handle_types = 0;
    cg_cuda.pointer_attributes(CG_COUNT(attributes), attributes, (void *[]){&device, &handle_types},
                               start);
    cg_cuda.current_device(&current);
    return device == current && !handle_types &&
           cg_services->describe(start).space == CG_SPACE_DEVICE;
}

static CUresult allocate_pooled(const struct cg_hook *hook, CUdeviceptr *result, size_t bytes,
                                void *const *pool, CUstream stream) {
    if (pool)
        return ((CUresult(*)(CUdeviceptr *, size_t, void *, CUstream))hook->real)(result, bytes,
                                                                                  *pool, stream);
    return ((CUresult(*)(CUdeviceptr *, size_t, CUstream))hook->real)(result, bytes, stream);
}

/* Padding could exhaust such a pool, and any pool can be made its device's current one. */
static atomic_bool some_pool_has_a_limit;

bool cg_on_create_pool(const struct cg_pool_properties *properties) {
    if (properties && properties->most_bytes)
        some_pool_has_a_limit = true;
    return true;
}

bool cg_on_allocate_pooled(struct cg_hook *hook, CUdeviceptr *result, size_t bytes,
                           void *const *pool, CUstream stream) {
    cg_hook_use_stream(hook, stream);
    if (!result || !hook->call.stream || some_pool_has_a_limit ||
        hook->call.stream->context != cg_context_of(cg_current_context()) ||
        cg_capture_is_under_way() || !can_guard(CG_CUDA_POOLED) ||
        !cg_event_will_allocate_pooled(&hook->call))
        return true;
    struct cg_padding padding =
        cg_padding_for(CG_CUDA_POOLED, bytes, cg_cuda_blocks_totals(CG_CUDA_LIVE), CG_SHARES_PAGES);
    CUdeviceptr start = 0;
    if (padding.reserved_bytes == bytes ||
        allocate_pooled(hook, &start, padding.reserved_bytes, pool, stream))
        return true;
    struct cg_cuda_block model = {.kind = CG_CUDA_POOLED,
                                  .base = start,
                                  .reserved_bytes = padding.reserved_bytes,
                                  .wasted_bytes = padding.wasted_bytes,
                                  .owner = cg_current_context(),
                                  .block = {.size = bytes, .space = CG_SPACE_DEVICE}};
    if (!is_private_device_memory(start) || !cg_event_allocated(&hook->call, &model)) {
        cg_cuda.free_in_stream(start, hook->call.stream_handle);
        return true;
    }
    *result = start;
    hook->result = CUDA_SUCCESS;
    hook->past->bytes = bytes;
    cg_event_allocation_returned(&hook->call, CUDA_SUCCESS, CG_SPACE_DEVICE, bytes, result);
    return false;
}

static void record_bare(struct cg_hook *hook, struct cg_cuda_block model) {
    model.reserved_bytes = hook->past->bytes = model.block.size;
    /* The memory of a pool or a mapping may be the host's, and a variable may be managed. */
    if (model.kind != CG_CUDA_REGISTERED && model.kind != CG_CUDA_PITCHED)
        model.block.space = cg_services->describe(model.base).space;
    if (!model.block.space)
        model.block.space = space_of(model.kind);
    if (model.base && model.block.size)
        cg_event_allocated(&hook->call, &model);
}

void cg_after_allocate_bare(struct cg_hook *hook, enum cg_cuda_kind kind, const CUdeviceptr *result,
                            size_t bytes) {
    cg_event_allocation_returned(&hook->call, hook->result, CG_SPACE_DEVICE, bytes, result);
    if (hook->result)
        return;
    if (hook->call.is_captured)
        cg_cuda_blocks_forget_gone(*result, bytes); /* the graph owns it */
    else
        record_bare(hook, (struct cg_cuda_block){.kind = kind,
                                                 .base = *result,
                                                 .block.size = bytes,
                                                 .owner = cg_current_context()});
}

void cg_after_import(struct cg_hook *hook, const CUdeviceptr *result) {
    if (!hook->result)
        cg_cuda_blocks_forget_gone(*result, cg_services->describe(*result).size);
}

void cg_after_map(struct cg_hook *hook, CUdeviceptr start, size_t bytes) {
    if (!hook->result)
        record_bare(hook, (struct cg_cuda_block){
                              .kind = CG_CUDA_MAPPED, .base = start, .block.size = bytes});
}

/* The kernel will not pin a page that it cannot write. */
bool cg_on_register(void *start) {
    struct cg_page_trap *trap = cg_page_trap_near((uintptr_t)start);
    if (trap)
        cg_page_trap_pause(trap);
    return true;
}

void cg_after_register(struct cg_hook *hook, void *start, size_t bytes, unsigned flags) {
    struct cg_page_trap *trap = cg_page_trap_near((uintptr_t)start);
    if (trap)
        cg_page_trap_resume(trap);
    if (hook->result)
        return;
    cg_side_streams_note_context(cg_current_context());
    record_bare(hook, (struct cg_cuda_block){.kind = CG_CUDA_REGISTERED,
                                             .base = (uintptr_t)start,
                                             .is_io_memory = flags & CU_MEMHOSTREGISTER_IOMEMORY,
                                             .block.size = bytes,
                                             .owner = cg_current_context()});
}

void cg_after_symbol(struct cg_hook *hook, const CUdeviceptr *start, const size_t *bytes,
                     void *module, const char *name) {
    if (hook->result || !start || !bytes)
        return;
    const struct cg_cuda_block *known = cg_cuda_block_at(*start);
    if (known && known->state == CG_CUDA_LIVE && known->base == *start &&
        known->block.size == *bytes)
        return;
    const struct cg_block block = {.size = *bytes, .name = cg_intern(name)};
    record_bare(hook, (struct cg_cuda_block){
                          .kind = CG_CUDA_SYMBOL, .base = *start, .block = block, .owner = module});
}

bool cg_on_unload(void *module) {
    cg_event_will_unload(module);
    cg_kernels_forget();
    return true;
}

static CUresult forward_release(const struct cg_hook *hook, const struct cg_release *release,
                                CUstream stream) {
    if (release->releaser == CG_RELEASER_ASYNC)
        return ((CUresult(*)(CUdeviceptr, CUstream))hook->real)(release->address, stream);
    if (release->releaser == CG_RELEASER_DEVICE)
        return ((CUresult(*)(CUdeviceptr))hook->real)(release->address);
    return ((CUresult(*)(void *))hook->real)((void *)release->address);
}

bool cg_on_release(struct cg_hook *hook, enum cg_releaser releaser, uintptr_t start,
                   CUstream stream) {
    struct cg_release release = {.releaser = releaser, .address = start};
    if (releaser == CG_RELEASER_ASYNC)
        cg_hook_use_stream(hook, stream);
    if (!start || hook->call.is_captured) {
        hook->result = forward_release(hook, &release, stream);
        return false;
    }
    enum cg_release_answer answer = cg_event_will_release(&hook->call, &release);
    if (answer == CG_RELEASE_HELD)
        hook->result = CUDA_SUCCESS;
    if (answer != CG_RELEASE_GO)
        return false;
    hook->result = forward_release(hook, &release, stream);
    cg_event_release_returned(&hook->call, &release, hook->result);
    return false;
}

/* Forgotten first: another thread may map the same addresses as soon as the driver lets go. */
bool cg_on_unmap(struct cg_hook *hook, CUdeviceptr start, size_t bytes) {
    cg_event_will_unmap(&hook->call, start, bytes);
    hook->result = ((CUresult(*)(CUdeviceptr, size_t))hook->real)(start, bytes);
    if (hook->result)
        cg_cuda_blocks_forget_gone(start, bytes);
    return false;
}
