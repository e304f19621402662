#include "model/census.h"

#include "asan/blocks.h"
#include "base/arena.h"
#include "base/options.h"
#include "heap/heap.h"
#include "model/cuda_block.h"
#include "os/os.h"
#include "report/output/output.h"
#include <string.h>
#include <time.h>

enum {
    SHELF_SITES = 64,
    REST_PER_WORK = 250, /* so a census takes 0.4% of the time */
    SECOND_NS = 1000000000
};

struct cg_site_account {
    struct cg_holding held;
    uint64_t first_bytes, peak_bytes, peak_ns;
    unsigned peaks;
};

static struct cg_lock lock;
static struct cg_site_account *shelves[(1 << CG_SITE_BITS) / SHELF_SITES];
static uint64_t holders[CG_COUNT(shelves)]; /* a bit for each account that holds blocks */
static uint64_t started_ns;
static struct { uint64_t count_ns, record_ns, highest_bytes; } schedule;

/* The calling thread's own processor time, which a busy machine does not inflate. */
static uint64_t work_ns(void) {
    struct timespec now = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * SECOND_NS + (uint64_t)now.tv_nsec;
}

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

bool cg_census_each_block(bool is_at_exit, cg_block_visitor *visit, void *argument) {
    struct cuda_visit cuda = {visit, argument, 0};
    cg_heap_each(visit, argument);
    cg_cuda_blocks_each(CG_CUDA_LIVE, visit_cuda, &cuda);
    if (!cuda.count && is_at_exit)
        cg_cuda_blocks_each(CG_CUDA_GONE, visit_cuda, &cuda);
    return cg_asan_blocks_each(visit, argument);
}

/* NULL if memory ran out. */
static struct cg_site_account *account_locked(cg_site site) {
    struct cg_site_account **shelf = &shelves[site / SHELF_SITES];
    if (!*shelf)
        *shelf = cg_arena_alloc(SHELF_SITES * sizeof **shelf);
    return *shelf ? &(*shelf)[site % SHELF_SITES] : NULL;
}

/* The next account that holds blocks; the first for NULL. */
static struct cg_site_account *next_locked(const struct cg_site_account *previous) {
    cg_site limit = cg_min(cg_site_limit(), 1 << CG_SITE_BITS);
    for (cg_site site = previous ? previous->held.site + 1 : 0; site < limit;
         site = cg_align_up(site + 1, SHELF_SITES)) {
        uint64_t rest = holders[site / SHELF_SITES] >> site % SHELF_SITES;
        if (rest)
            return &shelves[site / SHELF_SITES][site % SHELF_SITES + __builtin_ctzll(rest)];
    }
    return NULL;
}

static void count_block(const struct cg_block *block, void *unused) {
    (void)unused;
    struct cg_site_account *account = account_locked(block->allocated);
    if (!account || block->name)
        return;
    if (!account->held.blocks++) {
        holders[block->allocated / SHELF_SITES] |= 1ULL << block->allocated % SHELF_SITES;
        account->held.site = block->allocated;
        account->held.space = block->space;
    }
    account->held.bytes += block->size;
}

/* A site grows if it passed its peak twice, last in the later half of the run, and is near it. */
static void follow_growth(struct cg_site_account *account, uint64_t elapsed_ns) {
    uint64_t bytes = account->held.bytes;
    if (bytes > account->peak_bytes) {
        if (!account->peaks++)
            account->first_bytes = bytes;
        account->peak_bytes = bytes;
        account->peak_ns = elapsed_ns;
    }
    bool grows = account->peaks > 2 && account->peak_ns >= elapsed_ns / 2 &&
                 bytes >= account->peak_bytes / 8 * 7 && bytes > account->first_bytes;
    account->held.growth_bytes = grows ? bytes - account->first_bytes : 0;
}

static void count_locked(void) {
    for (struct cg_site_account *account = NULL; (account = next_locked(account));) {
        account->held.blocks = account->held.bytes = 0;
        holders[account->held.site / SHELF_SITES] &= ~(1ULL << account->held.site % SHELF_SITES);
    }
    cg_census_each_block(false, count_block, NULL);
    uint64_t elapsed_ns = cg_now_ns() - started_ns;
    for (struct cg_site_account *account = NULL; (account = next_locked(account));)
        follow_growth(account, elapsed_ns);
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

static struct cg_census summarise_locked(enum cg_space wanted) {
    struct cg_census census = {0};
    for (struct cg_site_account *account = NULL; (account = next_locked(account));) {
        const struct cg_holding *held = &account->held;
        census.totals[held->space].blocks += held->blocks;
        census.totals[held->space].bytes += held->bytes;
        if (!held->site || !competes(held->space, wanted))
            continue;
        rank(census.top, *held, false);
        rank(census.growing, *held, true);
    }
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
    cg_lock_ranked(&lock, CG_RANK_CENSUS);
    count_locked();
    const struct cg_census census = summarise_locked(space);
    cg_unlock(&lock);
    relate(failure, CG_ROLE_HOLDER, census.top, census.top[0].bytes / 100);
    relate(failure, CG_ROLE_GROWING, census.growing, census.top[0].bytes / 100);
}

void cg_census_take(void) {
    cg_lock_ranked(&lock, CG_RANK_CENSUS);
    count_locked();
    cg_unlock(&lock);
}

void cg_census_note_lost(cg_site site, uint64_t blocks) {
    cg_lock_ranked(&lock, CG_RANK_CENSUS);
    struct cg_site_account *account = account_locked(site);
    if (account)
        account->held.lost_blocks = blocks;
    cg_unlock(&lock);
}

void cg_census_start(void) {
    started_ns = cg_now_ns();
    memset(&schedule, 0, sizeof schedule);
    schedule.count_ns = started_ns + SECOND_NS / 2;
}

void cg_census_tick(void) {
    uint64_t now = cg_now_ns();
    if (!cg_options.census_seconds || !cg_output_has_log() || now < schedule.count_ns)
        return;
    cg_lock_ranked(&lock, CG_RANK_CENSUS);
    uint64_t began = work_ns();
    count_locked();
    const struct cg_census census = summarise_locked(CG_SPACE_UNKNOWN);
    cg_unlock(&lock);
    schedule.count_ns = now + cg_max((uint64_t)cg_options.census_seconds * SECOND_NS,
                                     (work_ns() - began) * REST_PER_WORK);

    uint64_t bytes = 0;
    for (size_t space = 0; space < CG_SPACE_COUNT; space++)
        bytes += census.totals[space].bytes;
    if (now < schedule.record_ns && bytes <= schedule.highest_bytes / 4 * 5)
        return;
    schedule.record_ns = now + (now - started_ns) / 4;
    schedule.highest_bytes = cg_max(schedule.highest_bytes, bytes);
    cg_census_record_write(&census);
}
