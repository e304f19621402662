/* How much to add to a CUDA allocation to make room for guards. */
#pragma once

#include "model/cuda_block.h"

enum {
    CG_CUDA_GUARD_BYTES = 256,
    CG_CUDA_ALIGNMENT = 512, /* CUDA promises 256, and programs see 512 */
};

struct cg_padding {
    size_t reserved_bytes; /* what to ask the driver for: the size itself if there are no guards */
    size_t wasted_bytes;
    enum cg_page_room page_room;
};

/* The driver maps memory in large granules, so padding a round size can cost a whole one. `live`
 * bounds that waste: past the bound, such blocks go without guards. */
struct cg_padding cg_padding_for(enum cg_cuda_kind kind, size_t size, struct cg_cuda_totals live,
                                 enum cg_page_room room);

/* Places the program's block and its guards within the driver's allocation. */
void cg_padding_place(struct cg_cuda_block *model);
