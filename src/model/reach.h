/* Which host memory kernels can reach: any that the GPU can use, once its address has reached the
 * device. Arguments and small uploads are searched as they pass; the rest, before the host is
 * accused. */
#pragma once

#include "model/call.h"
#include "model/copy.h"

/* Marks the blocks whose addresses lie in a kernel's arguments, at every `step` bytes. The launch
 * itself lists the whole words before `listed`. Returns whether the host can see any block. */
bool cg_reach_note_arguments(const struct cg_call *call, const char *bytes, size_t count,
                             size_t listed, size_t step);
/* An argument that points into no block of CUDA's. */
void cg_reach_note_pageable(uintptr_t address);
void cg_reach_note_unread_kernel(void);
/* For a located copy from host-visible memory to the device, which the driver has accepted. */
void cg_reach_note_upload(const struct cg_call *call, const struct cg_transfer *transfer);
/* The block's contents can no longer be searched. */
void cg_reach_note_release(const struct cg_cuda_block *record);

enum cg_reach {
    CG_REACH_UNKNOWN,
    CG_IN_REACH,
    CG_OUT_OF_REACH
};

/* For the kernels after that value of cg_kernels_done_through. May read all that was ever uploaded,
 * once for each block. */
enum cg_reach cg_reach_of(const struct cg_call *call, const struct cg_block *block,
                          uint64_t kernels_done);
/* Whether a kernel may read host-visible memory that is not among its arguments. */
bool cg_reach_has_hidden_host_block(const struct cg_call *call);
