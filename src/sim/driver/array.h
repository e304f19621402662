/* A CUDA array: packed rows in a device block whose address the program never learns. */
#pragma once
#include "sim/driver/block.h"
#include "sim/driver/store.h"

struct CUarray_st {
    enum cg_sim_tag tag;
    CUDA_ARRAY3D_DESCRIPTOR descriptor;
    size_t element_bytes, row_bytes, rows, slices;
    struct cg_sim_block *block;
};
