/* Which blocks get traps. */
#include "check/access/trap.h"

#include "base/options.h"
#include "heap/classes.h"
#include "memory/guard.h"
#include "model/owner.h"
#include "model/sample.h"
#include "os/arch.h"
#include "os/module.h"
#include "os/os.h"
#include "report/pinpoint.h"
#include "report/summary.h"
#include "trap/means.h"
#include "trap/watchpoints.h"

enum {
    /* Of a site's heap blocks. A staging site is one whose blocks have been copied. */
    FIRST_FENCED = 2,
    FIRST_FENCED_WHEN_STAGING = 16,
    ONE_FENCED_IN = 1024,

    /* A fence costs a small block a page and a place in the TLB. So only the user's own modules
     * have an allowance, in which objects cannot crowd out arrays. */
    LARGEST_OBJECT = 256,
    EXECUTABLE_ALLOWANCE = 256,
    LIBRARY_ALLOWANCE = 16,
    MODULE_BITS = 8,

    MOST_STEPPED = 64, /* stepping through the stores to more blocks would take hours */
    EARLY_BLOCKS = 2
};

static struct site {
    _Atomic uint16_t blocks;
    _Atomic bool is_staging;
} sites[1 << CG_SITE_BITS];

/* A fence may raise a harmless signal, at which a debugger would stop. */
static bool has_fences;
/* A stray load leaves no damage for a second run to follow, so the first must catch it. */
static bool steps_in_place_of_watching;
/* The largest that would have been watched, had there been watchpoints yet. */
static _Atomic uintptr_t early_blocks[EARLY_BLOCKS];

void cg_traps_start(void) {
    cg_run.is_traced = cg_is_traced();
    if (cg_run.has_asan || (cg_options.traps == CG_TRAPS_OFF && !cg_pinpoint.is_set))
        return;
    cg_run.has_page_traps = true;
    has_fences = !cg_run.is_traced;
    steps_in_place_of_watching =
        has_fences && CG_CAN_STEP && !cg_options.exact && cg_environment(CG_PINPOINTING_VARIABLE);
    cg_heap_trap_freed_blocks();
    if (cg_pinpoint.is_set)
        cg_heap_spare_no_cost();
}

static struct cg_module module_of(cg_site site) {
    struct cg_module module = {0};
    const uintptr_t *frames = NULL;
    if (cg_site_frames(site, &frames))
        cg_module_of(frames[0], &module);
    return module;
}

static bool take_allowance(cg_site site, size_t size) {
    static _Atomic uint16_t taken[1 + (1 << MODULE_BITS)][2];
    if (cg_site_is_systems(site))
        return false;
    const struct cg_module module = module_of(site);
    _Atomic uint16_t *count =
        &taken[module.is_executable ? 0 : 1 + cg_hash_bits(module.start, MODULE_BITS)]
              [size > LARGEST_OBJECT];
    if (*count >= (module.is_executable ? EXECUTABLE_ALLOWANCE : LIBRARY_ALLOWANCE))
        return false;
    ++*count;
    return true;
}

/* The size may differ from run to run, so the site's first blocks of other sizes count too. */
static enum cg_fence pinpointing_fence(size_t size, cg_site site) {
    static _Atomic unsigned blocks[2];
    bool is_wanted = cg_pinpoint_wants(site, size);
    if (!is_wanted && !cg_pinpoint_wants(site, cg_pinpoint.bytes))
        return CG_NO_FENCE;
    bool is_early = blocks[is_wanted] < MOST_STEPPED && ++blocks[is_wanted];
    if (!is_wanted && !is_early)
        return CG_NO_FENCE;
    if (cg_pinpoint.is_before)
        return CG_FENCE_BEFORE;
    return is_early && CG_CAN_STEP && has_fences ? CG_FENCE_STEPPED : CG_FENCE_TIGHT;
}

enum cg_fence cg_traps_choose_fence(size_t size, size_t alignment, cg_site site) {
    enum cg_fence insisted = CG_UNLIKELY(cg_pinpoint.is_set) && cg_run.has_page_traps
                                 ? pinpointing_fence(size, site)
                                 : CG_NO_FENCE;
    if (insisted)
        return insisted;
    /* Whoever asks for whole pages may have plans for them. */
    if (!has_fences || alignment >= CG_CLASS_PAGE_BYTES)
        return CG_NO_FENCE;
    struct site *counts = &sites[site];
    unsigned earlier = counts->blocks;
    if (counts->is_staging || earlier <= FIRST_FENCED)
        CG_STORE(counts->blocks, earlier + 1);
    bool is_chosen =
        size > cg_classes[CG_PLAIN_CLASSES - 1].capacity ||
        (counts->is_staging ? earlier < FIRST_FENCED_WHEN_STAGING || earlier % ONE_FENCED_IN == 0
                            : earlier < FIRST_FENCED && take_allowance(site, size));
    return is_chosen ? CG_FENCE_AFTER : CG_NO_FENCE;
}

/* The word before the block, and as much as is aligned of the word after it. */
static void watch(const struct cg_block *block) {
    const uintptr_t word = sizeof(uint64_t), end = cg_block_end(block);
    if (!cg_run.has_watchpoints || !block->front_guard_bytes || block->is_freed)
        return;
    if (block->space == CG_SPACE_HEAP)
        cg_heap_mark(block->start); /* to hear of its release */
    if (cg_watchpoint_set(
            (struct cg_watchpoint){.owner = block->start,
                                   .address = cg_align_down(block->start - word, word),
                                   .bytes = word}))
        cg_count(CG_COUNT_WATCHED_BLOCKS);
    if (block->back_guard_bytes)
        cg_watchpoint_set((struct cg_watchpoint){
            .owner = block->start, .address = end, .bytes = cg_min(end & -end, word)});
}

static struct cg_block live_heap_block(uintptr_t start) {
    struct cg_block block;
    bool is_live = cg_heap_find(start, &block) && block.start == start && !block.is_freed;
    return is_live ? block : (struct cg_block){0};
}

static void remember_if_large(const struct cg_block *block) {
    size_t smallest = live_heap_block(early_blocks[1]).size < live_heap_block(early_blocks[0]).size;
    if (block->size >= live_heap_block(early_blocks[smallest]).size)
        early_blocks[smallest] = block->start;
}

void cg_traps_note_fenced(const struct cg_block *block, enum cg_fence fence) {
    const struct site *counts = &sites[block->allocated];
    cg_count(CG_COUNT_FENCED_BLOCKS);
    if (fence != CG_FENCE_AFTER || counts->blocks != 1 ||
        !(counts->is_staging ||
          (module_of(block->allocated).is_executable && !cg_site_is_systems(block->allocated))))
        return;
    if (!cg_run.uses_cuda)
        remember_if_large(block);
    else if (!cg_history_self()->in_progress)
        watch(block);
}

void cg_traps_start_watching(void) {
    if (!cg_run.has_page_traps || cg_options.traps != CG_TRAPS_ALL)
        return;
    cg_run.why_no_watchpoints = cg_watchpoints_open();
    cg_run.has_watchpoints = !cg_run.why_no_watchpoints;
}

/* Not sooner, since making a context takes longer than a watchpoint lives. */
static void watch_early_blocks(void) {
    for (size_t i = 0; i < EARLY_BLOCKS && (early_blocks[0] || early_blocks[1]); i++) {
        const struct cg_block block = live_heap_block(atomic_exchange(&early_blocks[i], 0));
        watch(&block);
    }
}

void cg_traps_tick(void) {
    for (unsigned ended = cg_watchpoints_wear(CG_WEAR_OF_TICK); ended; ended--)
        cg_count(CG_COUNT_EXPIRED_WATCHPOINTS);
    if (!cg_run.has_watchpoints || !cg_is_traced())
        return;
    cg_watchpoints_close();
    cg_run.has_watchpoints = false;
    cg_run.why_no_watchpoints = cg_watchpoints_obstacle();
}

void cg_traps_after_fork(void) {
    cg_watchpoints_close();
    cg_run.has_watchpoints = false;
}

enum cg_page_room cg_traps_choose_room(const struct cg_call *call) {
    if (cg_pinpoint.is_set)
        return cg_pinpoint.is_before ? CG_OWNS_PAGE_BEFORE : CG_OWNS_PAGES;
    bool may_be_trapped = cg_run.has_page_traps || cg_options.exact;
    return may_be_trapped && cg_sample(CG_SAMPLE_OWN_PAGES, call->site, 0) ? CG_OWNS_PAGES
                                                                           : CG_SHARES_PAGES;
}

void cg_traps_note_allocation(const struct cg_call *call, struct cg_cuda_block *record) {
    const struct cg_block *block = &record->block;
    watch_early_blocks();
    if (!block->front_guard_bytes || !cg_run.has_page_traps)
        return;
    if (cg_pinpoint.is_set && has_fences &&
        cg_pinpoint_wants(block->allocated, cg_pinpoint.bytes)) {
        size_t page = cg_page_size();
        uintptr_t start =
            cg_pinpoint.is_before ? block->start - page : cg_align_down(cg_block_end(block), page);
        uintptr_t end = cg_pinpoint.is_before
                            ? block->start
                            : cg_align_up(cg_block_end(block) + block->back_guard_bytes, page);
        cg_page_trap_set(&record->trap, start, end, CG_TRAP_STORES);
    } else if (cg_sample(CG_SAMPLE_WATCH_NEW_BLOCK, call->site, 0)) {
        watch(block);
    }
}

/* Only a page that the copy has filled, and that so holds no lock or other thing of the kernel's.
 */
static void step_through_last_page(struct cg_cuda_block *record, const struct cg_extent *copied) {
    const struct cg_block *block = &record->block;
    uintptr_t page = cg_align_down(cg_block_end(block), cg_page_size());
    if (record->page_room && !record->trap.end && copied->start <= page &&
        copied->start + copied->span == cg_block_end(block))
        cg_page_trap_set(&record->trap, page, page + cg_page_size(), CG_TRAP_LOADS_AND_STORES);
}

void cg_traps_note_copy(const struct cg_side *side) {
    const struct cg_block block =
        side->record ? side->record->block : live_heap_block(side->heap_block);
    struct site *counts = &sites[block.allocated];
    if (block.space == CG_SPACE_HEAP && !atomic_exchange(&counts->is_staging, true))
        counts->blocks = 0;
    watch(&block);
    if (steps_in_place_of_watching && !cg_run.has_watchpoints && side->record)
        step_through_last_page(side->record, &side->extent);
}

void cg_traps_lift(struct cg_cuda_block *record) {
    if (record->block.front_guard_bytes)
        cg_watchpoints_lift(record->block.start);
    cg_page_trap_lift(&record->trap);
}

void cg_traps_close(struct cg_cuda_block *record) {
    const struct cg_block *block = &record->block;
    if (record->page_room && cg_run.has_page_traps && !cg_fills_with_nan())
        cg_page_trap_set(&record->trap, block->start,
                         cg_align_up(cg_block_end(block), cg_page_size()), CG_TRAP_ANY_ACCESS);
}
