#include "check/leak/leak_missed.h"

#include "base/lock.h"
#include "check/leak/leak_site.h"

/* One miss proves little: the pointer may be in a register, or on its way past the scan. */
enum {
    MISSES_WHEN_LOST = 2
};

_Atomic uintptr_t cg_leak_missed_low, cg_leak_missed_span;
static struct cg_lock lock;
static struct cg_leak_blocks missed;

static void use_locked(struct cg_leak_block *block) {
    if (block->misses == MISSES_WHEN_LOST)
        cg_leak_group_of(block->site)->is_cleared = true;
    block->misses = 0;
}

void cg_leak_missed_use(uintptr_t address) {
    cg_lock(&lock);
    struct cg_leak_block *block = cg_leak_blocks_find(&missed, address);
    if (block && address - block->start < block->size)
        use_locked(block);
    cg_unlock(&lock);
}

void cg_leak_missed_make_roots(const struct cg_leak_blocks *blocks) {
    cg_lock(&lock);
    for (size_t i = 0; i < missed.count; i++) {
        struct cg_leak_block *now = cg_leak_blocks_find(blocks, missed.all[i].start);
        if (now && !missed.all[i].misses)
            now->is_root = true;
    }
    cg_unlock(&lock);
}

/* What the host or a kernel does to a block shows only here: the block has gone, or its bytes have
 * changed. */
static void carry_over_locked(struct cg_leak_block *old, const struct cg_leak_blocks *blocks) {
    struct cg_leak_block *now = cg_leak_blocks_find(blocks, old->start);
    bool is_gone = !now || now->start != old->start || now->site != old->site;
    if (is_gone ? old->space == CG_SPACE_HEAP
                : now->digest && old->digest && now->digest != old->digest)
        use_locked(old);
    if (is_gone)
        return;
    now->misses = old->misses;
    if (!now->digest)
        now->digest = old->digest;
}

static void judge(struct cg_leak_block *block, bool is_fully_searched) {
    struct cg_leak_site *site = &cg_leak_sites[block->site];
    if (block->is_reached || (site->telling_misses && site->unreached < site->telling_misses))
        block->misses = 0;
    else if (is_fully_searched && block->misses < MISSES_WHEN_LOST)
        block->misses++;
    if (!site->telling_misses || !block->misses)
        return;
    site->missed++;
    site->missed_bytes += block->size;
    site->lost += block->misses == MISSES_WHEN_LOST;
}

static void replace_locked(struct cg_leak_blocks blocks) {
    cg_leak_blocks_release(&missed);
    missed = blocks;
    cg_leak_missed_low = missed.low;
    cg_leak_missed_span = missed.span;
}

void cg_leak_missed_update(struct cg_leak_blocks blocks) {
    cg_lock(&lock);
    for (size_t i = 0; i < missed.count; i++)
        carry_over_locked(&missed.all[i], &blocks);
    size_t kept = 0;
    for (size_t i = 0; i < blocks.count; i++) {
        struct cg_leak_block *block = &blocks.all[i];
        judge(block, blocks.is_fully_searched);
        if (block->misses && !cg_leak_site_is_cleared(block->site))
            blocks.all[kept++] = *block;
    }
    cg_leak_blocks_keep_first(&blocks, kept);
    replace_locked(blocks);
    cg_unlock(&lock);
}

void cg_leak_missed_forget(void) {
    cg_lock(&lock);
    replace_locked((struct cg_leak_blocks){0});
    cg_unlock(&lock);
}
