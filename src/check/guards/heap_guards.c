#include "check/guards/heap_guards.h"

#include "check/guards/damage.h"

#include "heap/heap.h"

#include <stdatomic.h>

enum {
    SIGHTING_BITS = 10
};

/* The last copy of each recently copied block. The allocator's own records have no room for it. */
static struct sighting {
    _Atomic uintptr_t start;
    const char *_Atomic entry;
    _Atomic cg_site site;
} sightings[1 << SIGHTING_BITS];

static struct sighting *sighting_for(uintptr_t start) {
    return &sightings[cg_hash_bits(start, SIGHTING_BITS)];
}

static void report_damage(const struct cg_call *call, struct cg_block block,
                          const struct cg_damage *damage) {
    const struct sighting *last = sighting_for(block.start);
    const struct cg_sighting whole = {.entry = last->entry, .site = last->site};
    cg_damage_report_heap(call, &block, damage,
                          last->start == block.start && !block.is_freed ? &whole : NULL);
}

CG_HOT void cg_heap_guards_seen_whole(const struct cg_call *call, uintptr_t start) {
    struct sighting *last = sighting_for(start);
    atomic_store_explicit(&last->entry, call->entry, memory_order_relaxed);
    atomic_store_explicit(&last->site, call->site, memory_order_relaxed);
    if (CG_LIKELY(atomic_load_explicit(&last->start, memory_order_relaxed) == start))
        return;
    atomic_store_explicit(&last->start, start, memory_order_relaxed);
    cg_heap_mark(start);
}

bool cg_heap_guards_check(const struct cg_call *call, const struct cg_block *block) {
    struct cg_heap_damage found;
    bool is_damaged = cg_heap_check(block, &found);
    if (is_damaged)
        report_damage(call, found.block, &found.damage);
    cg_heap_guards_seen_whole(call, block->start);
    return !is_damaged;
}

void cg_heap_guards_check_some(const struct cg_call *call, size_t blocks) {
    struct cg_heap_damage found;
    if (cg_heap_check_some(blocks, &found))
        report_damage(call, found.block, &found.damage);
}

void cg_heap_guards_check_slice(const struct cg_call *call, size_t effort) {
    struct cg_heap_damage found;
    if (cg_heap_check_slice(effort, &found))
        report_damage(call, found.block, &found.damage);
}

bool cg_heap_guards_check_all(const struct cg_call *call) {
    enum {
        MAX_REPORTS = 100
    }; /* another thread may be doing damage without end */
    struct cg_heap_damage found;
    int count = 0;
    for (; count < MAX_REPORTS && cg_heap_check_all(&found); count++)
        report_damage(call, found.block, &found.damage);
    return count == 0;
}

void cg_heap_guards_found_damaged(const struct cg_block *block, const struct cg_damage *damage,
                                  cg_site site) {
    report_damage(&(struct cg_call){.entry = "free", .site = site}, *block, damage);
}

void cg_heap_guards_forget(uintptr_t start) {
    sighting_for(start)->start = 0;
}
