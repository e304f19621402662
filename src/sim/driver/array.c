#include "sim/driver/array.h"
#include "sim/driver/capture.h"
#include "sim/driver/context.h"
#include "sim/format.h"

static CUresult create(CUarray *out, const CUDA_ARRAY3D_DESCRIPTOR *shape) {
    if (!out || !shape || shape->NumChannels == 3 || shape->NumChannels > 4 ||
        shape->Width > 131072 || shape->Height > 65536 || shape->Depth > 16384)
        return CUDA_ERROR_INVALID_VALUE;
    struct CUarray_st array = {.tag = CG_SIM_TAG_ARRAY,
                               .descriptor = *shape,
                               .element_bytes = cg_sim_element_bytes(shape),
                               .rows = shape->Height ? shape->Height : 1,
                               .slices = shape->Depth ? shape->Depth : 1};
    array.row_bytes = array.element_bytes * shape->Width;
    CG_SIM_TRY(cg_sim_capture_check_unsafe());
    CG_SIM_TRY(cg_sim_block_create(CG_SIM_DEVICE, CG_SIM_INTERNAL,
                                   array.row_bytes * array.rows * array.slices, &array.block));
    *out = cg_sim_new(sizeof array);
    **out = array;
    return CUDA_SUCCESS;
}

static CUresult create_2d(CUarray *out, const CUDA_ARRAY_DESCRIPTOR *shape) {
    if (!shape)
        return CUDA_ERROR_INVALID_VALUE;
    return create(out, &(CUDA_ARRAY3D_DESCRIPTOR){shape->Width, shape->Height, 0, shape->Format,
                                                  shape->NumChannels, 0});
}

static CUresult describe_2d(CUDA_ARRAY_DESCRIPTOR *out, CUarray array) {
    if (!cg_sim_is(array, CG_SIM_TAG_ARRAY))
        return CUDA_ERROR_INVALID_HANDLE;
    const CUDA_ARRAY3D_DESCRIPTOR *shape = &array->descriptor;
    CUDA_ARRAY_DESCRIPTOR flat = {shape->Width, shape->Height, shape->Format, shape->NumChannels};
    return shape->Depth ? CUDA_ERROR_INVALID_VALUE : CG_SIM_GIVE(out, flat);
}

static CUresult destroy(CUarray array) {
    if (!cg_sim_is(array, CG_SIM_TAG_ARRAY))
        return CUDA_ERROR_INVALID_HANDLE;
    CG_SIM_TRY(cg_sim_capture_check_unsafe());
    CG_SIM_TRY(cg_sim_queue_finish(cg_sim_context()));
    cg_sim_block_destroy(array->block);
    cg_sim_delete(array);
    return CUDA_SUCCESS;
}

CG_SIM_ENTRY(cuArrayCreate_v2, (CUarray * out, const CUDA_ARRAY_DESCRIPTOR *shape),
             create_2d(out, shape));
CG_SIM_ENTRY(cuArray3DCreate_v2, (CUarray * out, const CUDA_ARRAY3D_DESCRIPTOR *shape),
             create(out, shape));
CG_SIM_ENTRY(cuArrayGetDescriptor_v2, (CUDA_ARRAY_DESCRIPTOR * out, CUarray array),
             describe_2d(out, array));
CG_SIM_ENTRY(cuArray3DGetDescriptor_v2, (CUDA_ARRAY3D_DESCRIPTOR * out, CUarray array),
             cg_sim_is(array, CG_SIM_TAG_ARRAY) ? CG_SIM_GIVE(out, array->descriptor)
                                                : CUDA_ERROR_INVALID_HANDLE);
CG_SIM_ENTRY(cuArrayDestroy, (CUarray array), destroy(array));
