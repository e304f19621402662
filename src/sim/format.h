/* The formats that an array's channels may have. */
#pragma once
#include "sim/entries.h"

/* Each row gives the driver's format, the runtime's kind and the bits in a channel. */
#define CG_SIM_FORMATS(X)                                                                          \
    X(UNSIGNED_INT8, Unsigned, 8)                                                                  \
    X(UNSIGNED_INT16, Unsigned, 16)                                                                \
    X(UNSIGNED_INT32, Unsigned, 32)                                                                \
    X(SIGNED_INT8, Signed, 8)                                                                      \
    X(SIGNED_INT16, Signed, 16)                                                                    \
    X(SIGNED_INT32, Signed, 32)                                                                    \
    X(HALF, Float, 16)                                                                             \
    X(FLOAT, Float, 32)

/* 0 for an unknown format. */
static inline size_t cg_sim_element_bytes(const CUDA_ARRAY3D_DESCRIPTOR *shape) {
#define CG_SIM_FORMAT_ROW(format, kind, bits) [CU_AD_FORMAT_##format] = (bits) / 8,
    static const unsigned char channel_bytes[] = {CG_SIM_FORMATS(CG_SIM_FORMAT_ROW)};
    return shape->Format < sizeof channel_bytes ? channel_bytes[shape->Format] * shape->NumChannels
                                                : 0;
}
