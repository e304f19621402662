/* The copy entries. Each becomes a CUDA_MEMCPY3D; one function decides when the host waits. */
#include "sim/driver/array.h"
#include "sim/driver/context.h"
#include "sim/driver/stream.h"
#include "sim/driver/transfer.h"

enum manner {
    PLAIN,
    ASYNC,
    ASYNC_READ_NOW,
    ASYNC_READ_IN_ORDER /* the real driver waits for the stream if the source is pageable */
};

static CUresult copy_3d(const CUDA_MEMCPY3D *given, CUstream stream, enum manner manner) {
    struct cg_sim_work work;
    if (given && (!given->WidthInBytes || !given->Height || !given->Depth))
        return CUDA_SUCCESS;
    CG_SIM_TRY(cg_sim_stream_use(&stream));
    CG_SIM_TRY(cg_sim_work_copy(&work, given));
    if (stream->capture && manner != PLAIN)
        return cg_sim_stream_submit(stream, &work);
    const struct cg_sim_side *to = &work.copy.to, *from = &work.copy.from;
    bool waits = to->memory == CG_SIM_SIDE_PAGEABLE ||
                 (cg_sim_side_is_host(to) && cg_sim_side_is_host(from));
    if (manner == PLAIN)
        waits = to->memory != CG_SIM_SIDE_DEVICE || from->memory != CG_SIM_SIDE_DEVICE;
    else if (!waits && (from->memory == CG_SIM_SIDE_PAGEABLE || manner == ASYNC_READ_NOW))
        waits = manner == ASYNC_READ_IN_ORDER || !cg_sim_copy_stage(&work.copy);
    return waits || stream->capture ? cg_sim_stream_run(stream, &work)
                                    : cg_sim_stream_submit(stream, &work);
}

/* One end of a copy. */
struct place {
    CUmemorytype type;
    uintptr_t address;
    CUarray array;
    size_t x, y, z, pitch, rows;
};

static struct place host(const void *address) {
    return (struct place){.type = CU_MEMORYTYPE_HOST, .address = (uintptr_t)address};
}

static struct place device(CUdeviceptr address) {
    return (struct place){.type = CU_MEMORYTYPE_DEVICE, .address = address};
}

static struct place unified(CUdeviceptr address) {
    return (struct place){.type = CU_MEMORYTYPE_UNIFIED, .address = address};
}

static struct place in_array(CUarray array, size_t offset) {
    return (struct place){.type = CU_MEMORYTYPE_ARRAY, .array = array, .x = offset};
}

#define PLACE(end, place)                                                                          \
    .end##MemoryType = (place).type, .end##Array = (place).array, .end##XInBytes = (place).x,      \
    .end##Y = (place).y, .end##Z = (place).z, .end##Pitch = (place).pitch,                         \
    .end##Height = (place).rows,                                                                   \
    .end##Host = (place).type == CU_MEMORYTYPE_HOST ? (void *)(place).address : NULL,              \
    .end##Device = (place).type == CU_MEMORYTYPE_HOST ? 0 : (place).address

static CUresult copy_1d(struct place to, struct place from, size_t size, CUstream stream,
                        enum manner manner) {
    CUDA_MEMCPY3D copy = {PLACE(dst, to), PLACE(src, from), .WidthInBytes = size, .Height = 1,
                          .Depth = 1};
    return copy_3d(&copy, stream, manner);
}

#define SAME_2D(end, given)                                                                        \
    .end##MemoryType = (given)->end##MemoryType, .end##Host = (given)->end##Host,                  \
    .end##Device = (given)->end##Device, .end##Array = (given)->end##Array,                        \
    .end##XInBytes = (given)->end##XInBytes, .end##Y = (given)->end##Y,                            \
    .end##Pitch = (given)->end##Pitch

static CUresult copy_2d(const CUDA_MEMCPY2D *given, CUstream stream, enum manner manner) {
    if (!given)
        return CUDA_ERROR_INVALID_VALUE;
    CUDA_MEMCPY3D copy = {SAME_2D(dst, given), SAME_2D(src, given),
                          .WidthInBytes = given->WidthInBytes, .Height = given->Height, .Depth = 1};
    return copy_3d(&copy, stream, manner);
}

static void follow(CUstream later, CUstream earlier) {
    struct cg_sim_mark mark = {0};
    cg_sim_queue_push(earlier, &(struct cg_sim_work){.kind = CG_SIM_WORK_EMPTY});
    cg_sim_mark_set(&mark, earlier);
    cg_sim_queue_push_wait(later, mark);
    cg_sim_mark_set(&mark, NULL);
}

/* A plain copy is ordered against the default streams of both its contexts. */
static CUresult copy_between(CUcontext to, CUcontext from, const CUDA_MEMCPY3D *copy,
                             CUstream stream, enum manner manner) {
    CUcontext ends[] = {to, from};
    CG_SIM_TRY(cg_sim_stream_find(&stream));
    for (size_t i = 0; i < 2; i++) {
        if (manner != PLAIN || !cg_sim_is(ends[i], CG_SIM_TAG_CONTEXT) || !ends[i]->id ||
            ends[i] == stream->context)
            ends[i] = NULL;
        else
            follow(stream, ends[i]->legacy);
    }
    CG_SIM_TRY(copy_3d(copy, stream, manner));
    for (size_t i = 0; i < 2; i++)
        if (ends[i] && ends[i]->id)
            follow(ends[i]->legacy, stream);
    return CUDA_SUCCESS;
}

static CUresult copy_peer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                          CUcontext from_context, size_t size, CUstream stream,
                          enum manner manner) {
    CUDA_MEMCPY3D copy = {PLACE(dst, device(to)), PLACE(src, device(from)), .WidthInBytes = size,
                          .Height = 1, .Depth = 1};
    return copy_between(to_context, from_context, &copy, stream, manner);
}

static CUresult copy_3d_peer(const CUDA_MEMCPY3D_PEER *given, CUstream stream, enum manner manner) {
    if (!given)
        return CUDA_ERROR_INVALID_VALUE;
    CUDA_MEMCPY3D copy = {SAME_2D(dst, given),
                          SAME_2D(src, given),
                          .dstZ = given->dstZ,
                          .srcZ = given->srcZ,
                          .dstHeight = given->dstHeight,
                          .srcHeight = given->srcHeight,
                          .WidthInBytes = given->WidthInBytes,
                          .Height = given->Height,
                          .Depth = given->Depth};
    return copy_between(given->dstContext, given->srcContext, &copy, stream, manner);
}

#define UNWRAP(...) __VA_ARGS__

/* A plain entry and its Async form; `copy` takes the arguments given, a stream and a manner. */
#define COPIES(plain, async, parameters, copy, ...)                                                \
    CG_SIM_TWINS(plain, _ptds, parameters, copy(__VA_ARGS__, NULL, PLAIN));                        \
    CG_SIM_TWINS(async, _ptsz, (UNWRAP parameters, CUstream stream),                               \
                 copy(__VA_ARGS__, stream, ASYNC))

COPIES(cuMemcpy, cuMemcpyAsync, (CUdeviceptr to, CUdeviceptr from, size_t size), copy_1d,
       unified(to), unified(from), size);
COPIES(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, (CUdeviceptr to, const void *from, size_t size),
       copy_1d, device(to), host(from), size);
COPIES(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, (void *to, CUdeviceptr from, size_t size), copy_1d,
       host(to), device(from), size);
COPIES(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2, (CUdeviceptr to, CUdeviceptr from, size_t size),
       copy_1d, device(to), device(from), size);
COPIES(cuMemcpyHtoA_v2, cuMemcpyHtoAAsync_v2,
       (CUarray to, size_t offset, const void *from, size_t size), copy_1d, in_array(to, offset),
       host(from), size);
COPIES(cuMemcpyAtoH_v2, cuMemcpyAtoHAsync_v2, (void *to, CUarray from, size_t offset, size_t size),
       copy_1d, host(to), in_array(from, offset), size);
COPIES(cuMemcpy2D_v2, cuMemcpy2DAsync_v2, (const CUDA_MEMCPY2D *given), copy_2d, given);
COPIES(cuMemcpy3D_v2, cuMemcpy3DAsync_v2, (const CUDA_MEMCPY3D *given), copy_3d, given);
COPIES(cuMemcpy3DPeer, cuMemcpy3DPeerAsync, (const CUDA_MEMCPY3D_PEER *given), copy_3d_peer, given);
COPIES(cuMemcpyPeer, cuMemcpyPeerAsync,
       (CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
        size_t size),
       copy_peer, to, to_context, from, from_context, size);

CG_SIM_TWINS(cuMemcpyDtoA_v2, _ptds, (CUarray to, size_t offset, CUdeviceptr from, size_t size),
             copy_1d(in_array(to, offset), device(from), size, NULL, PLAIN));
CG_SIM_TWINS(cuMemcpyAtoD_v2, _ptds, (CUdeviceptr to, CUarray from, size_t offset, size_t size),
             copy_1d(device(to), in_array(from, offset), size, NULL, PLAIN));
CG_SIM_TWINS(cuMemcpyAtoA_v2, _ptds,
             (CUarray to, size_t to_offset, CUarray from, size_t from_offset, size_t size),
             copy_1d(in_array(to, to_offset), in_array(from, from_offset), size, NULL, PLAIN));
CG_SIM_TWINS(cuMemcpy2DUnaligned_v2, _ptds, (const CUDA_MEMCPY2D *given),
             copy_2d(given, NULL, PLAIN));

#if CUDA_VERSION >= 12080
/* A batch is checked whole before any of it is queued. */
enum pass {
    CHECK,
    QUEUE
};

static CUresult batch_member(const CUDA_MEMCPY3D *copy, CUmemcpySrcAccessOrder order,
                             CUstream stream, enum pass pass) {
    struct cg_sim_work work;
    enum manner manner = order == CU_MEMCPY_SRC_ACCESS_ORDER_STREAM ? ASYNC_READ_IN_ORDER : ASYNC;
    if (pass == QUEUE)
        return copy_3d(copy, stream,
                       order == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL ? ASYNC_READ_NOW
                                                                           : manner);
    return order == CU_MEMCPY_SRC_ACCESS_ORDER_INVALID ? CUDA_ERROR_INVALID_VALUE
                                                       : cg_sim_work_copy(&work, copy);
}

static CUresult open_batch(CUstream *stream, size_t *failed) {
    *failed = SIZE_MAX;
    if (*stream == CU_STREAM_LEGACY || (!*stream && !cg_sim_is_per_thread_call()))
        return CUDA_ERROR_INVALID_VALUE;
    CG_SIM_TRY(cg_sim_stream_use(stream));
    return (*stream)->capture ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_SUCCESS;
}

static CUresult batch(const CUdeviceptr *to, const CUdeviceptr *from, const size_t *sizes,
                      size_t count, const CUmemcpyAttributes *attributes, const size_t *starts,
                      size_t attribute_count, size_t *failed, CUstream stream) {
    CG_SIM_TRY(open_batch(&stream, failed));
    if (!to || !from || !sizes || !attributes || !starts || !attribute_count ||
        attribute_count > count || starts[0])
        return CUDA_ERROR_INVALID_VALUE;
    for (enum pass pass = CHECK; pass <= QUEUE; pass++) {
        for (size_t i = 0, group = 0; i < count; i++) {
            struct place target = unified(to[i]), source = unified(from[i]);
            CUDA_MEMCPY3D copy = {PLACE(dst, target), PLACE(src, source), .WidthInBytes = sizes[i],
                                  .Height = 1, .Depth = 1};
            if (group + 1 < attribute_count && starts[group + 1] <= i)
                group++;
            *failed = i;
            CG_SIM_TRY(batch_member(&copy, attributes[group].srcAccessOrder, stream, pass));
        }
    }
    *failed = SIZE_MAX;
    return CUDA_SUCCESS;
}

static size_t element_bytes(const CUmemcpy3DOperand *operand, size_t otherwise) {
    bool is_array = operand->type == CU_MEMCPY_OPERAND_TYPE_ARRAY &&
                    cg_sim_is(operand->op.array.array, CG_SIM_TAG_ARRAY);
    return is_array ? operand->op.array.array->element_bytes : otherwise;
}

static struct place place_of(const CUmemcpy3DOperand *operand, CUextent3D extent, size_t element) {
    if (operand->type == CU_MEMCPY_OPERAND_TYPE_ARRAY) {
        CUoffset3D at = operand->op.array.offset;
        return (struct place){.type = CU_MEMORYTYPE_ARRAY,
                              .array = operand->op.array.array,
                              .x = at.x * element,
                              .y = at.y,
                              .z = at.z};
    }
    size_t row = operand->op.ptr.rowLength, layer = operand->op.ptr.layerHeight;
    return (struct place){.type = CU_MEMORYTYPE_UNIFIED,
                          .address = operand->op.ptr.ptr,
                          .pitch = (row ? row : extent.width) * element,
                          .rows = layer ? layer : extent.height};
}

static CUresult batch_3d(size_t count, const CUDA_MEMCPY3D_BATCH_OP *list, size_t *failed,
                         unsigned long long flags, CUstream stream) {
    CG_SIM_TRY(open_batch(&stream, failed));
    if (!count || !list || flags)
        return CUDA_ERROR_INVALID_VALUE;
    for (enum pass pass = CHECK; pass <= QUEUE; pass++) {
        for (size_t i = 0; i < count; i++) {
            CUextent3D extent = list[i].extent;
            size_t element = element_bytes(&list[i].src, element_bytes(&list[i].dst, 1));
            struct place to = place_of(&list[i].dst, extent, element),
                         from = place_of(&list[i].src, extent, element);
            CUDA_MEMCPY3D copy = {PLACE(dst, to), PLACE(src, from),
                                  .WidthInBytes = extent.width * element, .Height = extent.height,
                                  .Depth = extent.depth};
            *failed = i;
            CG_SIM_TRY(batch_member(&copy, list[i].srcAccessOrder, stream, pass));
        }
    }
    *failed = SIZE_MAX;
    return CUDA_SUCCESS;
}

CG_SIM_TWINS(cuMemcpyBatchAsync, _ptsz,
             (CUdeviceptr * to, CUdeviceptr *from, size_t *sizes, size_t count,
              CUmemcpyAttributes *attributes, size_t *starts, size_t attribute_count,
              size_t *failed, CUstream stream),
             batch(to, from, sizes, count, attributes, starts, attribute_count,
                   failed ? failed : &(size_t){0}, stream));
CG_SIM_TWINS(cuMemcpy3DBatchAsync, _ptsz,
             (size_t count, CUDA_MEMCPY3D_BATCH_OP *list, size_t *failed, unsigned long long flags,
              CUstream stream),
             batch_3d(count, list, failed ? failed : &(size_t){0}, flags, stream));
#endif
#if CUDA_VERSION >= 13000
CG_SIM_TWINS(cuMemcpyBatchAsync_v2, _ptsz,
             (CUdeviceptr * to, CUdeviceptr *from, size_t *sizes, size_t count,
              CUmemcpyAttributes *attributes, size_t *starts, size_t attribute_count,
              CUstream stream),
             batch(to, from, sizes, count, attributes, starts, attribute_count, &(size_t){0},
                   stream));
CG_SIM_TWINS(cuMemcpy3DBatchAsync_v2, _ptsz,
             (size_t count, CUDA_MEMCPY3D_BATCH_OP *list, unsigned long long flags,
              CUstream stream),
             batch_3d(count, list, &(size_t){0}, flags, stream));
#endif
