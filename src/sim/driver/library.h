/* Loaded device code: its kernels and variables. A module is a library under another name. */
#pragma once
#include "sim/driver/image.h"
#include "sim/driver/store.h"
#include "sim/private.h"

struct CUfunc_st {
    enum cg_sim_tag tag;
    CUkernel kernel;
};

struct CUkern_st {
    enum cg_sim_tag tag;
    struct CUfunc_st function;
    size_t dynamic_shared_limit;
    bool knows_parameters;
    size_t parameter_count;
    struct cg_sim_parameter *parameters;
    char name[];
};

extern const struct cg_sim_private cg_sim_private_table;

/* The kernel behind a CUfunction or a CUkernel, or NULL. */
CUkernel cg_sim_kernel_of(void *handle);

/* A checked launch's arguments as one record for cg_sim_delete; NULL if their sizes are unknown. */
void **cg_sim_kernel_copy_arguments(const CUDA_KERNEL_NODE_PARAMS_v2 *launch);
