/* Chooses how much of the stack to record for a malloc or a free. */
#pragma once

#include "base/site.h"
#include <stdatomic.h>

enum {
    CG_CALL_SITE_BITS = 13
};

/* Written only until the return address is hot, so threads then share it for free. */
struct cg_call_site {
    _Atomic uintptr_t pc;
    _Atomic cg_site hot_site; /* of that one frame */
    _Atomic uint32_t calls;
};
extern CG_HIDDEN struct cg_call_site cg_call_sites[1 << CG_CALL_SITE_BITS];

/* The site of a hot return address, for small blocks; 0 says to ask cg_site_for_block. */
CG_INLINE cg_site cg_site_if_hot(uintptr_t pc) {
    const struct cg_call_site *entry = &cg_call_sites[cg_hash_bits(pc, CG_CALL_SITE_BITS)];
    return CG_LIKELY(atomic_load_explicit(&entry->pc, memory_order_relaxed) == pc)
               ? atomic_load_explicit(&entry->hot_site, memory_order_relaxed)
               : 0;
}

cg_site cg_site_for_block(const struct cg_caller *caller, size_t size);
