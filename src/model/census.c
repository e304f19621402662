#include "model/census.h"

#include "asan/blocks.h"
#include "base/arena.h"
#include "base/options.h"
#include "heap/heap.h"
#include "model/cuda_block.h"
#include "model/handle.h"
#include "os/os.h"
#include "report/output/output.h"
#include <string.h>

enum {
    SHELF_SITES = 64,
    SECOND_NS = 1000000000,
    REST_NS_A_BLOCK = 5000 /* some hundred times what it takes to count one */
};

static struct cg_lock lock;
static struct cg_account *shelves[(1 << CG_SITE_BITS) / SHELF_SITES];
static _Atomic uint64_t holders[(1 << CG_SITE_BITS) / 64]; /* a bit for each that ever was one */
static unsigned censuses;
static atomic_bool has_ended;
static struct { uint64_t started_ns, count_ns, record_ns, highest_bytes; } schedule;

struct cuda_visit {
    cg_block_visitor *visit;
    void *argument;
    size_t count;
};

static void visit_cuda(const struct cg_cuda_block *record, void *argument) {
    struct cuda_visit *visit = argument;
    if (record->kind == CG_CUDA_REGISTERED ||
        (record->state == CG_CUDA_GONE && !record->ended_with_context))
        return;
    visit->visit(&record->block, visit->argument);
    visit->count += record->kind != CG_CUDA_POOLED && record->kind != CG_CUDA_SYMBOL;
}

static bool each_beside_heap(cg_block_visitor *visit, void *argument) {
    struct cuda_visit cuda = {visit, argument, 0};
    cg_cuda_blocks_each(CG_CUDA_LIVE, visit_cuda, &cuda);
    if (!cuda.count && has_ended)
        cg_cuda_blocks_each(CG_CUDA_GONE, visit_cuda, &cuda);
    bool is_complete = cg_asan_blocks_each(visit, argument);
    cg_handles_each(visit, argument); /* last, so that each hides the driver's block under it */
    return is_complete;
}

bool cg_census_each_block(cg_block_visitor *visit, void *argument) {
    cg_heap_each(visit, argument);
    return each_beside_heap(visit, argument);
}

/* NULL if memory ran out. */
static struct cg_account *account_locked(cg_site site) {
    struct cg_account **shelf = &shelves[site / SHELF_SITES];
    if (!*shelf)
        *shelf = cg_arena_alloc(SHELF_SITES * sizeof **shelf);
    return *shelf ? &(*shelf)[site % SHELF_SITES] : NULL;
}

void cg_census_note_holder(cg_site site) {
    if (!(holders[site / 64] >> site % 64 & 1))
        holders[site / 64] |= 1ULL << site % 64;
}

bool cg_census_next_holder(cg_site *site) {
    for (cg_site limit = cg_min(cg_site_limit(), 1 << CG_SITE_BITS); *site < limit;
         *site = (*site | 63) + 1) {
        uint64_t rest = holders[*site / 64] >> *site % 64;
        if (rest) {
            *site += (cg_site)__builtin_ctzll(rest);
            return true;
        }
    }
    return false;
}

/* The first account that holds blocks, from `*site` on. */
static struct cg_account *next_locked(cg_site *site) {
    for (; cg_census_next_holder(site); ++*site) {
        struct cg_account *shelf = shelves[*site / SHELF_SITES];
        if (shelf && shelf[*site % SHELF_SITES].held.blocks)
            return &shelf[(*site)++ % SHELF_SITES];
    }
    return NULL;
}

static void add_locked(const struct cg_heap_tally *tally, enum cg_space space) {
    struct cg_account *account = account_locked(tally->site);
    if (!account)
        return;
    cg_census_note_holder(tally->site);
    account->held.site = tally->site;
    account->held.space = space;
    account->held.blocks += tally->blocks;
    account->held.bytes += tally->bytes;
    account->sample_start = tally->sample_start;
    account->sample_size = tally->sample_size;
}

static void count_heap_blocks(const struct cg_heap_tally *tally, void *total) {
    *(size_t *)total += tally->blocks;
    add_locked(tally, CG_SPACE_HEAP);
}

static void count_block(const struct cg_block *block, void *total) {
    ++*(size_t *)total;
    if (!block->name)
        add_locked(
            &(struct cg_heap_tally){block->allocated, 1, block->size, block->start, block->size},
            block->space);
}

/* A site grows if it passed its peak twice, last in the later half of the censuses, and is near it.
 */
static void follow_growth(struct cg_account *account) {
    uint64_t bytes = account->held.bytes;
    if (bytes > account->peak_bytes) {
        if (!account->peaks++)
            account->first_bytes = bytes;
        account->peak_bytes = bytes;
        account->peak_census = censuses;
    }
    bool grows = account->peaks > 2 && account->peak_census >= censuses / 2 &&
                 bytes >= account->peak_bytes / 8 * 7 && bytes > account->first_bytes;
    account->held.growth_bytes = grows ? bytes - account->first_bytes : 0;
}

size_t cg_census_take(void) {
    struct cg_account *account = NULL;
    size_t total = 0;
    cg_lock_ranked(&lock, CG_RANK_CENSUS);
    censuses++;
    for (cg_site site = 0; (account = next_locked(&site));)
        account->held.blocks = account->held.bytes = 0;
    cg_heap_tally(count_heap_blocks, &total);
    each_beside_heap(count_block, &total);
    for (cg_site site = 0; (account = next_locked(&site));)
        follow_growth(account);
    cg_unlock(&lock);
    return total;
}

struct cg_account cg_census_account(cg_site site) {
    cg_lock_ranked(&lock, CG_RANK_CENSUS);
    const struct cg_account *shelf = shelves[site / SHELF_SITES];
    const struct cg_account account = shelf ? shelf[site % SHELF_SITES] : (struct cg_account){0};
    cg_unlock(&lock);
    return account;
}

static void rank(struct cg_holding *list, struct cg_holding entry, bool by_growth) {
    for (size_t i = 0; i < CG_CENSUS_SITES; i++) {
        if (by_growth ? entry.growth_bytes <= list[i].growth_bytes : entry.bytes <= list[i].bytes)
            continue;
        struct cg_holding displaced = list[i];
        list[i] = entry;
        entry = displaced;
    }
}

/* Managed blocks take the device's memory, and pinned ones the host's. */
static bool competes(enum cg_space holder, enum cg_space wanted) {
    return !wanted || holder == wanted || holder == CG_SPACE_MANAGED ||
           (wanted == CG_SPACE_MANAGED && holder == CG_SPACE_DEVICE) ||
           (wanted != CG_SPACE_DEVICE && wanted != CG_SPACE_MANAGED && holder != CG_SPACE_DEVICE);
}

static struct cg_census summarise(enum cg_space wanted) {
    struct cg_census census = {0};
    const struct cg_account *account = NULL;
    cg_lock_ranked(&lock, CG_RANK_CENSUS);
    for (cg_site site = 0; (account = next_locked(&site));) {
        const struct cg_holding *held = &account->held;
        census.totals[held->space].blocks += held->blocks;
        census.totals[held->space].bytes += held->bytes;
        if (!held->site || !competes(held->space, wanted))
            continue;
        rank(census.top, *held, false);
        rank(census.growing, *held, true);
    }
    cg_unlock(&lock);
    return census;
}

static void relate(struct cg_finding *failure, enum cg_role role, const struct cg_holding *list,
                   uint64_t least_bytes) {
    for (size_t i = 0; i < CG_CENSUS_SITES && list[i].blocks; i++)
        if (list[i].bytes >= least_bytes)
            cg_finding_relate(failure,
                              (struct cg_related){.role = role,
                                                  .entry = cg_allocator_entry(list[i].space),
                                                  .site = list[i].site,
                                                  .count = list[i].blocks,
                                                  .bytes = list[i].bytes});
}

void cg_census_explain(struct cg_finding *failure, enum cg_space space) {
    /* Only a site's first note is written, so a failure that is retried costs no census. */
    static _Atomic uint8_t noted[(1 << CG_SITE_BITS) / 8];
    uint8_t bit = 1 << failure->at % 8;
    if (cg_is_note(failure) && atomic_fetch_or(&noted[failure->at / 8], bit) & bit)
        return;
    cg_census_take();
    const struct cg_census census = summarise(space);
    relate(failure, CG_ROLE_HOLDER, census.top, census.top[0].bytes / 100);
    relate(failure, CG_ROLE_GROWING, census.growing, census.top[0].bytes / 100);
}

void cg_census_note_lost(cg_site site, uint64_t blocks) {
    cg_lock_ranked(&lock, CG_RANK_CENSUS);
    struct cg_account *account = account_locked(site);
    if (account)
        account->held.lost_blocks = blocks;
    cg_unlock(&lock);
}

void cg_census_start(void) {
    memset(&schedule, 0, sizeof schedule);
    schedule.started_ns = cg_now_ns();
    schedule.count_ns = schedule.started_ns + SECOND_NS / 2;
}

void cg_census_tick(void) {
    uint64_t now = cg_now_ns();
    if (!cg_options.census_seconds || !cg_output_has_log() || now < schedule.count_ns || has_ended)
        return;
    size_t blocks = cg_census_take();
    const struct cg_census census = summarise(CG_SPACE_UNKNOWN);
    schedule.count_ns =
        now + cg_max((uint64_t)cg_options.census_seconds * SECOND_NS, blocks * REST_NS_A_BLOCK);

    uint64_t bytes = 0;
    for (size_t space = 0; space < CG_SPACE_COUNT; space++)
        bytes += census.totals[space].bytes;
    if (now < schedule.record_ns && bytes <= schedule.highest_bytes / 4 * 5)
        return;
    schedule.record_ns = now + (now - schedule.started_ns) / 4;
    schedule.highest_bytes = cg_max(schedule.highest_bytes, bytes);
    cg_census_record_write(&census);
}

void cg_census_end(void) {
    has_ended = true;
    cg_handles_keep();
}
