/* The resolver's answer for a call into libc, where it takes only a few instructions. */
#pragma once

#include "heap/room.h"
#include "model/cuda_block.h"
#include "model/declared.h"
#include "model/owner.h"
#include "os/thread.h"
#include "report/summary.h"

/* How many bytes from the address the code at `pc` may surely use: SIZE_MAX if no bounds apply, and
 * 0 if it takes a closer look. It knows nothing of declared buffers. */
CG_INLINE size_t cg_sure_room(const void *pointer, uintptr_t pc) {
    uintptr_t address = (uintptr_t)pointer;
    const struct cg_span *span = cg_span_at(address);
    if (span)
        return cg_heap_room(span, address);
    if (!cg_run.uses_cuda)
        return SIZE_MAX;
    if (!cg_code_is_known_as_system(pc))
        return 0;
    bool may_be_cudas = address >= cg_cuda_span.low && address < cg_cuda_span.high &&
                        !(cg_this_thread && cg_is_on_own_stack(address));
    return may_be_cudas ? 0 : SIZE_MAX;
}
