#include "heap/sites.h"

#include "memory/guard.h"

enum {
    DEPTH = 16,
    ALWAYS_UNWOUND_BYTES = 256,
    UNWOUND_CALLS = 300,
    PROBES = 16
};

struct cg_call_site cg_call_sites[1 << CG_CALL_SITE_BITS];

static struct cg_call_site *entry_for(uintptr_t pc) {
    size_t home = cg_hash_bits(pc, CG_CALL_SITE_BITS);
    for (size_t probe = 0; probe < PROBES; probe++) {
        struct cg_call_site *entry = &cg_call_sites[(home + probe) % CG_COUNT(cg_call_sites)];
        uintptr_t owner = entry->pc;
        if ((!owner && atomic_compare_exchange_strong(&entry->pc, &owner, pc)) || owner == pc)
            return entry;
    }
    return NULL;
}

/* The allocator's fast paths need a hot site and write no NaN, so with fill=nan no site is hot. */
static CG_COLD void cool_sites_once(void) {
    static _Atomic bool are_cooled;
    if (are_cooled)
        return;
    for (size_t i = 0; i < CG_COUNT(cg_call_sites); i++)
        cg_call_sites[i].hot_site = 0;
    are_cooled = true;
}

cg_site cg_site_for_block(const struct cg_caller *caller, size_t size) {
    if (cg_fills_with_nan())
        cool_sites_once();
    if (size >= ALWAYS_UNWOUND_BYTES)
        return cg_site_of(caller, DEPTH);
    struct cg_call_site *entry = entry_for(caller->pc);
    if (!entry)
        return cg_site_of_pc(caller->pc);
    if (entry->hot_site)
        return entry->hot_site;
    if (entry->calls < UNWOUND_CALLS) {
        entry->calls++;
        return cg_site_of(caller, DEPTH);
    }
    cg_site site = cg_site_of_pc(caller->pc);
    if (site && !cg_fills_with_nan())
        entry->hot_site = site;
    return site;
}
