#include "heap/sites.h"

#include "heap/classes.h"
#include "unwind/python.h"

enum {
    DEPTH = 16,

    UNWOUND_CALLS = 300,
    /* A framework has so many callers that unwinding each that often would slow its start. */
    EARLY_CALLERS = 8192,
    LATE_UNWOUND_CALLS = 8,
    BUSY_FREES = 300,
    BUSY_LARGE_BYTES = 8 * CG_MIB,
    LARGE_UNIT = 64 * CG_KIB
};

_Alignas(64) _Atomic uint64_t cg_hot_sites[1 << CG_HOT_SET_BITS][CG_HOT_WAYS];
/* Each is written only until it reaches its bound, so threads then share it for free. */
static struct counts {
    _Atomic uint16_t calls; /* of a site that is one return address */
    _Atomic uint16_t frees;
    _Atomic uint8_t large_units; /* that it allocated, and that have been freed */
    _Atomic uint8_t families;    /* a bit for each that it has called */
    _Atomic bool serves_scripts; /* a busy return address, which therefore never gets hot */
    _Atomic cg_site line; /* of a stack that made small blocks: the site of its return address */
} counts[1 << CG_SITE_BITS];
static _Atomic unsigned caller_count;
static atomic_bool are_families_doubted;
static _Atomic bool keeps_stacks;

void cg_sites_keep_stacks(void) {
    keeps_stacks = true;
}

static cg_site with_family(cg_site site, enum cg_heap_family family) {
    if (!(counts[site].families & 1 << family))
        counts[site].families |= 1 << family;
    return site;
}

static void make_hot(const struct cg_caller *caller, cg_site site) {
    struct cg_hot_key key = cg_hot_key_of(caller->pc, caller->family);
    uint64_t newest = atomic_load_explicit(&key.set[0], memory_order_relaxed);
    atomic_store_explicit(&key.set[1], newest, memory_order_relaxed);
    atomic_store_explicit(&key.set[0], key.tag | site, memory_order_relaxed);
}

cg_site cg_site_for_block(const struct cg_caller *caller, size_t size) {
    if (size > CG_SMALL_MAX_SIZE || keeps_stacks)
        return with_family(cg_site_of_heap_call(caller, DEPTH), caller->family);
    cg_site site = cg_site_if_hot(caller->pc, caller->family);
    if (site)
        return site;
    site = cg_site_of_pc(caller->pc);
    unsigned count = counts[site].calls;
    if (!count && ++caller_count > EARLY_CALLERS)
        count = UNWOUND_CALLS - LATE_UNWOUND_CALLS;
    if (count < UNWOUND_CALLS) {
        CG_STORE(counts[site].calls, count + 1);
        cg_site stack = cg_site_of_heap_call(caller, DEPTH);
        CG_STORE(counts[stack].line, site);
        return with_family(stack, caller->family);
    }
    if (count == UNWOUND_CALLS) {
        CG_STORE(counts[site].serves_scripts, cg_python_allocates_at(caller->pc));
        CG_STORE(counts[site].calls, UNWOUND_CALLS + 1);
        CG_STORE(counts[site].frees, BUSY_FREES);
    }
    if (counts[site].serves_scripts) {
        cg_site script = cg_site_of_heap_call(caller, 1);
        if (script != site && !counts[script].line)
            CG_STORE(counts[script].line, site);
        return with_family(script, caller->family);
    }
    if (site)
        make_hot(caller, with_family(site, caller->family));
    return site;
}

cg_site cg_site_as_counted(cg_site site) {
    cg_site line = site ? counts[site].line : 0;
    return counts[line].calls > UNWOUND_CALLS && line ? line : site;
}

enum cg_heap_family cg_site_family(cg_site site) {
    unsigned bits = counts[site].families;
    bool is_known = site && bits && !(bits & (bits - 1)) && !are_families_doubted;
    return is_known ? (enum cg_heap_family)__builtin_ctz(bits) : CG_BY_UNKNOWN;
}

void cg_site_doubt_family(cg_site site) {
    with_family(site, CG_BY_UNKNOWN);
}

void cg_site_doubt_every_family(void) {
    are_families_doubted = true;
}

bool cg_site_counts_free(cg_site site) {
    unsigned frees = counts[site].frees;
    if (frees < BUSY_FREES)
        CG_STORE(counts[site].frees, frees + 1);
    return site && frees >= BUSY_FREES;
}

void cg_site_count_large_free(cg_site allocated, size_t size) {
    if (!cg_site_churns_large_blocks(allocated))
        CG_STORE(counts[allocated].large_units,
                 cg_min(counts[allocated].large_units + size / LARGE_UNIT + 1, UINT8_MAX));
}

bool cg_site_churns_large_blocks(cg_site site) {
    return counts[site].large_units >= BUSY_LARGE_BYTES / LARGE_UNIT;
}
