/* The guarded allocator. It may be called before any constructor, and from any thread. */
#pragma once

#include "heap/span.h"
#include "memory/block.h"
#include "trap/pages.h"

/* A fenced block has a mapping of its own, and lies against a page with no access. */
enum cg_fence {
    CG_NO_FENCE,
    CG_FENCE_AFTER, /* as near as its alignment allows, and only where a mapping is cheap to have */
    /* These leave no byte untrapped on their side, whatever that costs. */
    CG_FENCE_BEFORE,
    CG_FENCE_STEPPED, /* after; and if it is short of the fence, stores to its last page trap */
    CG_FENCE_TIGHT    /* after; it is aligned only as far as its size is */
};

/* How the allocator hands its evidence upwards. Called with no lock held; each may allocate, and
 * each returns if the run goes on. `site` is the free or realloc in progress. */
struct cg_heap_observer {
    /* A guard, or a quarantined block, was written to. It has been repaired. */
    void (*damaged)(const struct cg_block *block, const struct cg_damage *damage, cg_site site);
    /* A double or interior free, which is then ignored. The block is NULL if none is near. */
    void (*bad_free)(uintptr_t address, const struct cg_block *block, cg_site site);
    /* A marked block, its guards just verified, is about to be freed, moved or resized. False keeps
     * it allocated for good. */
    bool (*releasing_marked)(const struct cg_block *block, cg_site site);
    /* A guard could not be read. Unlike the others, this may run under a lock. */
    void (*unchecked)(void);
    /* The block, made by that family, is about to be released by `entry`, which is of another.
     * False says that this proves nothing, and ends such calls for the block's site. */
    bool (*mismatched)(const struct cg_block *block, enum cg_heap_family family, const char *entry,
                       cg_site site);
    /* Asked for every block but a busy caller's small ones; and told if that worked. */
    enum cg_fence (*choose_fence)(size_t size, size_t alignment, cg_site site);
    void (*fenced)(const struct cg_block *block, enum cg_fence fence);
};

void cg_heap_observe(const struct cg_heap_observer *observer);
/* Takes effect for later frees. */
void cg_heap_set_quarantine(size_t bytes);

/* From now on, a freed block with a mapping of its own gets a trap in place of the pattern. */
void cg_heap_trap_freed_blocks(void);
/* From now on, small blocks keep their whole stacks, and fences may take most of the kernel's
 * mappings. */
void cg_heap_spare_no_cost(void);

/* For a program that tunes malloc. From now on, blocks up to that size reuse the pages of freed
 * ones; and that many idle bytes keep their pages, unless cg_heap_trim is called. */
void cg_heap_pool_up_to(size_t bytes);
void cg_heap_keep_idle(size_t bytes);
/* Gives idle pages back, and the freed large blocks with them. */
void cg_heap_trim(void);

enum cg_page_change {
    CG_PAGES_PROTECTED,
    CG_PAGES_DISCARDED,
    CG_PAGES_REPLACED,
    CG_PAGES_NOT_INHERITED,
    CG_PAGES_WIPED_IN_CHILD
};
/* The program is about to do this to a range, which need not be the allocator's. */
void cg_heap_expect(enum cg_page_change change, uintptr_t start, size_t bytes);
/* Comes to terms with the pages that a forked child did not inherit. */
void cg_heap_after_fork(void);
void cg_heap_in_parent(void);

/* Whether the address lies in the allocator's memory. Constant time, lock-free, signal-safe. */
static inline bool cg_heap_owns(uintptr_t address) {
    return cg_span_at(address);
}

/* The start of the live block that holds the range, if its guards are whole. 0 proves nothing, so
 * ask cg_heap_find and cg_heap_check. */
uintptr_t cg_heap_sound_block_around(uintptr_t start, size_t bytes);

/* Copies out the block, live or freed, whose bytes or guards hold the address; false if none. A
 * guard between two blocks counts for the nearer. Constant time, lock-free, signal-safe. */
bool cg_heap_find(uintptr_t address, struct cg_block *block);

/* The trap, set or not, of the block whose mapping holds the address; or NULL. Signal-safe. */
struct cg_page_trap *cg_heap_trap_near(uintptr_t address);

/* Asks for `releasing_marked` when the live block that holds the address goes. Cheap if it is
 * marked already. */
void cg_heap_mark(uintptr_t address);

/* A damaged guard, and the block to blame: where damage spans blocks, the first. */
struct cg_heap_damage {
    struct cg_block block;
    struct cg_damage damage;
};

/* These return true for damage, which they repair so that it is found once. They are safe
 * while other threads allocate and free, and in a signal handler. */

/* Verifies both guards of a live block. */
bool cg_heap_check(const struct cg_block *block, struct cg_heap_damage *found);
/* Verifies the next few blocks of an endless round over the live and quarantined ones. */
bool cg_heap_check_some(size_t blocks, struct cg_heap_damage *found);
/* The same for one thread, with a round of its own. The smallest block takes an effort of 1. */
bool cg_heap_check_slice(size_t effort, struct cg_heap_damage *found);
bool cg_heap_check_all(struct cg_heap_damage *found);

/* When damage was last repaired, by cg_now_ns; 0 unless another thread has ever repaired any. */
uint64_t cg_heap_latest_repair_elsewhere_ns(void);

/* The most that chunks and live large blocks have ever taken, roughly. */
size_t cg_heap_peak_bytes(void);

/* Visits the live blocks, while other threads may change them. */
void cg_heap_each(void (*visit)(const struct cg_block *block, void *argument), void *argument);

/* Some of one site's live blocks. */
struct cg_heap_tally {
    cg_site site;
    size_t blocks, bytes;
    uintptr_t sample_start;
    size_t sample_size;
};

/* The same in sums, which is several times faster. A site may come more than once. */
void cg_heap_tally(void (*add)(const struct cg_heap_tally *tally, void *argument), void *argument);
/* Nearly always changes when the sums do, and is several times faster again. */
uint64_t cg_heap_fingerprint(void);
