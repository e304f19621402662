#include "hooks/cuda/services.h"

#include "hooks/cuda/capture.h"
#include "hooks/cuda/side_stream.h"
#include "memory/guard.h"
#include "model/services.h"

static struct cg_pointer_facts describe(uintptr_t address) {
    CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        CU_POINTER_ATTRIBUTE_CONTEXT,          CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE};
    struct cg_pointer_facts facts = {0};
    unsigned type = 0;
    unsigned is_managed = 0;
    void *pool = NULL;
    void *values[] = {&type, &is_managed, &facts.start, &facts.size, &facts.context, &pool};
    if (cg_cuda.pointer_attributes(CG_COUNT(attributes), attributes, values, address) !=
            CUDA_SUCCESS ||
        !type)
        return (struct cg_pointer_facts){0};
    facts.space = type == CU_MEMORYTYPE_HOST ? CG_SPACE_PINNED : CG_SPACE_DEVICE;
    if (is_managed)
        facts.space = CG_SPACE_MANAGED;
    facts.is_pooled = pool;
    return facts;
}

static const char *error_name(int error) {
    const char *name = NULL;
    return cg_cuda.error_name(error, &name) == CUDA_SUCCESS && name ? name : "an unknown error";
}

static int wait_for_context(void *context) {
    struct cg_visit visit;
    if (!cg_visit_begin(&visit, context))
        return -1;
    int error = cg_wait_unless_capturing();
    cg_visit_end(&visit);
    return cg_error_seen(error);
}

static bool is_busy(struct cg_stream *stream) {
    struct cg_visit visit;
    if (!cg_visit_begin(&visit, (CUcontext)stream->context->node.key))
        return false;
    stream->queries++; /* which keeps its handle alive */
    CUstream handle = stream->handle;
    if (stream == &stream->context->legacy)
        handle = CU_STREAM_LEGACY;
    else if (cg_this_thread && stream->thread == cg_this_thread->number + 1)
        handle = CU_STREAM_PER_THREAD;
    int state = handle ? cg_query_unless_capturing(handle) : -1;
    stream->queries--;
    cg_visit_end(&visit);
    return state == CUDA_ERROR_NOT_READY;
}

static void release(const struct cg_cuda_block *record) {
    struct cg_visit visit;
    if (!cg_visit_begin(&visit, record->owner))
        return;
    if (record->kind == CG_CUDA_PINNED)
        cg_cuda.free_pinned((void *)record->base);
    else
        cg_cuda.free_device(record->base);
    cg_visit_end(&visit);
}

static bool can_use_pageable_memory(void) {
    CUdevice device = 0;
    int can = 1;
    if (cg_cuda.current_device(&device) != CUDA_SUCCESS)
        device = 0; /* as after a fault */
    cg_cuda.device_attribute(&can, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, device);
    return can;
}

void cg_driver_services_start(void) {
    static const struct cg_services services = {
        .describe = describe,
        .error_name = error_name,
        .wait_for_context = wait_for_context,
        .write_device_guard = cg_side_stream_write_guard,
        .read_device = cg_side_stream_read,
        .is_busy = is_busy,
        .release = release,
        .mark = cg_side_stream_mark,
        .snapshot = cg_side_stream_snapshot,
        .queue_guard_write = cg_side_stream_queue_guard_write,
        .queue_guard_read = cg_side_stream_queue_guard_read,
        .can_use_pageable_memory = can_use_pageable_memory,
    };
    cg_guard_init();
    cg_services = &services;
}
