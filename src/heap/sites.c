#include "heap/sites.h"

enum {
    DEPTH = 16,
    ALWAYS_UNWOUND_BYTES = 256,
    UNWOUND_CALLS = 300,
    /* A framework has so many callers that unwinding each that often would slow its start. */
    EARLY_CALLERS = 8192,
    LATE_UNWOUND_CALLS = 8
};

_Alignas(64) _Atomic uint64_t cg_hot_sites[1 << CG_HOT_SET_BITS][CG_HOT_WAYS];
/* By the site of the return address. Written only until it is hot, so threads then share it for
 * free. */
static _Atomic uint16_t calls[1 << CG_SITE_BITS];
static _Atomic unsigned caller_count;

static void make_hot(uintptr_t pc, cg_site site) {
    struct cg_hot_key key = cg_hot_key_of(pc);
    uint64_t newest = atomic_load_explicit(&key.set[0], memory_order_relaxed);
    atomic_store_explicit(&key.set[1], newest, memory_order_relaxed);
    atomic_store_explicit(&key.set[0], key.tag | site, memory_order_relaxed);
}

cg_site cg_site_for_block(const struct cg_caller *caller, size_t size) {
    if (size >= ALWAYS_UNWOUND_BYTES)
        return cg_site_of(caller, DEPTH);
    cg_site site = cg_site_if_hot(caller->pc);
    if (site)
        return site;
    site = cg_site_of_pc(caller->pc);
    unsigned count = atomic_load_explicit(&calls[site], memory_order_relaxed);
    if (!count && ++caller_count > EARLY_CALLERS)
        count = UNWOUND_CALLS - LATE_UNWOUND_CALLS;
    if (count < UNWOUND_CALLS) {
        atomic_store_explicit(&calls[site], count + 1, memory_order_relaxed);
        return cg_site_of(caller, DEPTH);
    }
    if (site)
        make_hot(caller->pc, site);
    return site;
}
