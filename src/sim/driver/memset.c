/* The memset entries. */
#include "sim/driver/stream.h"
#include "sim/driver/transfer.h"

static CUresult fill(CUdeviceptr to, size_t pitch, unsigned value, unsigned element, size_t width,
                     size_t height, CUstream stream, bool async) {
    struct cg_sim_work work;
    if (!width || !height)
        return CUDA_SUCCESS;
    CG_SIM_TRY(cg_sim_stream_use(&stream));
    CG_SIM_TRY(cg_sim_work_memset(
        &work, &(CUDA_MEMSET_NODE_PARAMS){to, pitch, value, element, width, height}));
    bool waits = !async && cg_sim_side_is_host(&work.memset.to);
    return waits ? cg_sim_stream_run(stream, &work) : cg_sim_stream_submit(stream, &work);
}

#define MEMSETS(bits, type)                                                                        \
    CG_SIM_TWINS(cuMemsetD##bits##_v2, _ptds, (CUdeviceptr to, type value, size_t count),          \
                 fill(to, 0, value, sizeof value, count, 1, NULL, false));                         \
    CG_SIM_TWINS(cuMemsetD##bits##Async, _ptsz,                                                    \
                 (CUdeviceptr to, type value, size_t count, CUstream stream),                      \
                 fill(to, 0, value, sizeof value, count, 1, stream, true));                        \
    CG_SIM_TWINS(cuMemsetD2D##bits##_v2, _ptds,                                                    \
                 (CUdeviceptr to, size_t pitch, type value, size_t width, size_t height),          \
                 fill(to, pitch, value, sizeof value, width, height, NULL, false));                \
    CG_SIM_TWINS(                                                                                  \
        cuMemsetD2D##bits##Async, _ptsz,                                                           \
        (CUdeviceptr to, size_t pitch, type value, size_t width, size_t height, CUstream stream),  \
        fill(to, pitch, value, sizeof value, width, height, stream, true))

MEMSETS(8, unsigned char);
MEMSETS(16, unsigned short);
MEMSETS(32, unsigned);
