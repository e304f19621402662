/* Which sites are busy, and so how much of the stack to record for a malloc or a free. */
#pragma once

#include "unwind/site.h"
#include <stdatomic.h>

enum {
    CG_HOT_SET_BITS = 12,
    CG_HOT_WAYS = 2,
    CG_CODE_ADDRESS_BITS = 48
};

/* A cache of busy return addresses: a framework has too many others for a table of them all. Each
 * word is a tag plus the site of that one frame. */
extern CG_HIDDEN _Atomic uint64_t cg_hot_sites[1 << CG_HOT_SET_BITS][CG_HOT_WAYS];

struct cg_hot_key {
    _Atomic uint64_t *set;
    uint64_t tag;
};

/* An odd factor loses no bit, so a set and a tag together tell one address. The tag's top bits
 * repeat the set's, and so have room for the family: an address gets hot for each by itself. */
CG_INLINE struct cg_hot_key cg_hot_key_of(uintptr_t pc, enum cg_heap_family family) {
    uint64_t mixed = pc * (0x9e3779b97f4bULL << (64 - CG_CODE_ADDRESS_BITS));
    uint64_t tag = mixed << (CG_SITE_BITS + CG_CODE_ADDRESS_BITS - 64);
    return (struct cg_hot_key){cg_hot_sites[mixed >> (64 - CG_HOT_SET_BITS)],
                               tag ^ (uint64_t)family << 62};
}

/* The site of a hot return address, for small blocks; 0 says to ask cg_site_for_block. */
CG_INLINE cg_site cg_site_if_hot(uintptr_t pc, enum cg_heap_family family) {
    struct cg_hot_key key = cg_hot_key_of(pc, family);
    uint64_t first = atomic_load_explicit(&key.set[0], memory_order_relaxed) ^ key.tag;
    uint64_t second = atomic_load_explicit(&key.set[1], memory_order_relaxed) ^ key.tag;
    uint64_t site = cg_min(first, second);
    return CG_UNLIKELY(site >> CG_SITE_BITS) ? 0 : (cg_site)site;
}

cg_site cg_site_for_block(const struct cg_caller *caller, size_t size);
/* No return address gets hot from now on. */
void cg_sites_keep_stacks(void);
/* A hot return address stands for the stacks that its first blocks got, so that one line is one
 * site to whoever counts blocks. */
cg_site cg_site_as_counted(cg_site site);

/* The family that made the site's blocks. It is unknown where a tail call or a function pointer
 * leads to several, and once it has been doubted. */
enum cg_heap_family cg_site_family(cg_site site);
void cg_site_doubt_family(cg_site site);
void cg_site_doubt_every_family(void);

/* Counts a free at the site, and returns whether it is a busy one. */
bool cg_site_counts_free(cg_site site);

void cg_site_count_large_free(cg_site allocated, size_t size);
bool cg_site_churns_large_blocks(cg_site site);
