/* The resolver's answer for a call into libc, where it takes only a few instructions. */
#pragma once

#include "heap/room.h"
#include "model/cuda_block.h"
#include "model/declared.h"
#include "model/owner.h"
#include "os/thread.h"
#include "report/summary.h"

enum {
    CG_FIT_SITE_BITS = 7,
    CG_ASKING_SITE_BITS = 11
};

/* A stretch of a local or a global in which a call site's ranges are sound. A local is the same
 * one only at the same depth. */
struct cg_fit {
    uintptr_t pc, sp; /* the second is 0 for a global */
    uintptr_t start, end;
    bool is_whole_variable;
};

/* What a thread has learnt of variables. A call has up to two buffers; the newer comes first. */
struct cg_fits {
    struct cg_fit latest[1 << CG_FIT_SITE_BITS][2];
    uint16_t questions[1 << CG_ASKING_SITE_BITS];
};

CG_INLINE const struct cg_fit *cg_fit_at(uintptr_t address, uintptr_t pc, uintptr_t sp) {
    const struct cg_fits *fits = cg_thread_storage_if_made(CG_SLOT_VARIABLES);
    if (!fits)
        return NULL;
    const struct cg_fit *fit = fits->latest[cg_hash_bits(pc, CG_FIT_SITE_BITS)];
    fit += address < fit->start || address >= fit->end;
    return fit->pc == pc && address >= fit->start && address < fit->end &&
                   (!fit->sp || fit->sp == sp)
               ? fit
               : NULL;
}

/* Heap blocks that queued work is watched in. */
extern CG_HIDDEN _Atomic size_t cg_pending_heap_buffers;

/* How many bytes from the address a caller may surely use: SIZE_MAX if no bounds apply, and 0 if it
 * takes a closer look. */
CG_INLINE size_t cg_sure_room(const void *pointer, uintptr_t pc, uintptr_t sp) {
    uintptr_t address = (uintptr_t)pointer;
    if (CG_UNLIKELY(cg_declared_any() || cg_pending_heap_buffers))
        return 0;
    const struct cg_span *span = cg_span_at(address);
    if (span)
        return cg_heap_room(span, address);
    if (!cg_run.uses_cuda)
        return SIZE_MAX;
    if (!cg_code_is_known_as_system(pc)) {
        const struct cg_fit *fit = cg_fit_at(address, pc, sp);
        return fit ? fit->end - address : 0;
    }
    bool may_be_cudas = address >= cg_cuda_span.low && address < cg_cuda_span.high &&
                        !(cg_this_thread && cg_is_on_own_stack(address));
    return may_be_cudas ? 0 : SIZE_MAX;
}
