#include "check/leak/leak.h"

#include "asan/blocks.h"
#include "asan/leaks.h"

#include "base/options.h"
#include "base/text.h"
#include "check/leak/leak_scan.h"
#include "check/leak/leak_site.h"
#include "model/census.h"
#include "model/owner.h"
#include "os/os.h"
#include "report/report.h"
#include "report/stack.h"
#include "report/summary.h"
#include <errno.h>
#include <string.h>
#include <sys/resource.h>

enum {
    FIRST_SCAN_BLOCKS = 4,
    FEWEST_BLOCKS = 6,        /* that make a leak: ten, less those that stale words still reach */
    FEWEST_HEAP_BYTES = 4096, /* libraries lose less than this for good, and do no harm */
    PROVING_HEAP_BLOCKS = 64,
    PROVING_HEAP_BYTES = 32768,
    LARGE_HEAP_BLOCKS = 65536
};

struct cg_leak_site *cg_leak_sites;
cg_site cg_leak_site_room;

/* The thread that is counting or scanning. A scan reads the GPU, so no call waits for it: what is
 * due meanwhile stays due. */
static _Atomic int scanner;
static _Atomic uint32_t graph_changes;
static _Atomic uint64_t waits, count_at_waits;
static uint64_t fruitless_scans;
static bool has_scanned_at_exit;

/* Little of the table is ever touched, but under `ulimit -v` the program may need its addresses. */
void cg_leaks_start(void) {
    scanner = 0;
    struct rlimit addresses = {0};
    getrlimit(RLIMIT_AS, &addresses);
    cg_leak_site_room = cg_min(1 << CG_SITE_BITS, addresses.rlim_cur / 256 / sizeof *cg_leak_sites);
    cg_leak_missed_forget();
    if (cg_options.leaks != CG_LEAKS_OFF)
        cg_leak_sites = cg_pages_map(cg_leak_site_room * sizeof *cg_leak_sites);
}

static bool begin_scanning(void) {
    int found = 0;
    return atomic_compare_exchange_strong(&scanner, &found, cg_thread_id()) ||
           found == cg_thread_id();
}

static void await_turn_at_exit(void) {
    while (!begin_scanning())
        cg_sleep_us(1000);
}

static struct cg_leak_site *sites_end(void) {
    return cg_leak_sites + cg_min(cg_site_limit(), cg_leak_site_room);
}

static cg_site id_of(const struct cg_leak_site *site) {
    return (cg_site)(site - cg_leak_sites);
}

static void excuse_for_graphs(struct cg_leak_site *site, uint32_t blocks) {
    uint32_t changes = graph_changes;
    if (site->graph_changes == changes)
        return;
    if (site->in_graphs && blocks > site->in_graphs + FEWEST_BLOCKS)
        cg_count(CG_COUNT_SKIPPED_LEAK_SCANS);
    site->graph_changes = changes;
    site->in_graphs = blocks;
}

static uint32_t due_at(const struct cg_leak_site *site) {
    return site->in_graphs + cg_max(site->due_at, FIRST_SCAN_BLOCKS);
}

static void count_block(const struct cg_block *block, void *total) {
    struct cg_leak_site *site = &cg_leak_sites[cg_leak_site_of(block)];
    ++*(size_t *)total;
    if (block->name)
        return;
    site->unreached++;
    site->held_bytes += block->size;
    site->sample_start = block->start;
    site->sample_size = block->size;
    site->space = block->space;
}

/* Returns the number of blocks. */
static size_t count_sites(bool is_at_exit) {
    for (struct cg_leak_site *site = cg_leak_sites, *end = sites_end(); site < end; site++)
        site->held_bytes = site->unreached = site->telling_misses = 0;
    size_t total = 0;
    cg_census_each_block(is_at_exit, count_block, &total);
    for (struct cg_leak_site *site = cg_leak_sites, *end = sites_end(); site < end; site++) {
        site->growths += site->unreached > site->held;
        site->held = site->unreached;
        site->unreached = 0;
        if (!is_at_exit)
            site->live = site->held; /* a context's end takes blocks unannounced */
        excuse_for_graphs(site, site->held);
        if (site->held && !site->owner)
            site->owner = site->space == CG_SPACE_HEAP || !id_of(site) ? cg_owner_of(id_of(site))
                                                                       : CG_OWNER_PROGRAM;
    }
    return total;
}

static bool has_grown(const struct cg_leak_site *site) {
    return site->first_lost > site->in_graphs && site->lost > site->first_lost;
}

/* Judges the sites that have `telling_misses`. */
static bool judge_by_scan(size_t total, uintptr_t frame, bool is_at_exit) {
    struct cg_leak_blocks blocks = {0};
    bool has_finished = (!cg_run.malloc_owner || cg_run.has_asan) &&
                        cg_leak_blocks_take(&blocks, total, is_at_exit) &&
                        cg_leak_scan(&blocks, frame);
    cg_count(has_finished ? CG_COUNT_LEAK_SCANS : CG_COUNT_SKIPPED_LEAK_SCANS);
    if (!has_finished) {
        cg_leak_blocks_release(&blocks);
        return false;
    }
    for (struct cg_leak_site *site = cg_leak_sites, *end = sites_end(); site < end; site++) {
        if (!site->telling_misses)
            continue;
        /* A stale word may reach a few of the lost blocks, but not half of them. */
        if (site->unreached < site->lost / 2)
            cg_leak_group_of(id_of(site))->is_cleared = true;
        if (site->first_lost <= site->in_graphs)
            site->first_lost = site->lost;
        site->missed_bytes = site->missed = site->lost = 0;
    }
    cg_leak_missed_update(blocks);
    return true;
}

/* A heap site that was filled in one go, between two waits, is a container and no leak. */
static bool is_due(const struct cg_leak_site *site) {
    return site->held >= due_at(site) && site->owner == CG_OWNER_PROGRAM &&
           (site->space != CG_SPACE_HEAP ||
            (site->growths > 2 && site->held_bytes >= FEWEST_HEAP_BYTES));
}

/* Scans that find nothing are rationed, by each doubling of the run. A large heap gets fewer. */
static bool may_scan_on_spec(size_t total) {
    unsigned doublings = 64 - __builtin_clzll(waits + 1);
    return fruitless_scans < (uint64_t)(4 + doublings) * (total < LARGE_HEAP_BLOCKS ? 4 : 1);
}

CG_NOINLINE static void count_and_scan(uintptr_t frame) {
    size_t total = count_sites(false);
    /* Only a count shows that the heap has grown. A large one takes longer, so it gets fewer. */
    count_at_waits = waits + 1 + waits / 8 + total / LARGE_HEAP_BLOCKS;
    bool is_any_due = false;
    bool is_following_up = false;
    for (struct cg_leak_site *site = cg_leak_sites, *end = sites_end(); site < end; site++) {
        if (!is_due(site))
            continue;
        uint32_t blocks = site->held - site->in_graphs;
        /* The next power of two. Further scans add little to a loss that is seen to grow. */
        site->due_at = (has_grown(site) ? 8U : 2U) << (31 - __builtin_clz(blocks));
        if (cg_leak_site_is_cleared(id_of(site)))
            continue;
        site->telling_misses = site->in_graphs + cg_max(2, blocks / 8);
        is_any_due = true;
        is_following_up |= site->missed > 0;
    }
    if (!is_any_due)
        return;
    if (!is_following_up && !may_scan_on_spec(total)) {
        cg_count(CG_COUNT_SKIPPED_LEAK_SCANS);
        return;
    }
    fruitless_scans += !is_following_up;
    judge_by_scan(total, frame, false);
    cg_census_take();
    for (struct cg_leak_site *site = cg_leak_sites, *end = sites_end(); site < end; site++)
        if (site->telling_misses)
            cg_census_note_lost(id_of(site), site->lost);
}

/* A scan leaves addresses on the stack, where the next one would take them for the program's. */
CG_NOINLINE static void wipe_stack(void) {
    char bytes[4096];
    explicit_bzero(bytes, sizeof bytes);
}

/* `overdue` is NULL after a wait. */
CG_COLD static void look(const struct cg_call *call, const struct cg_leak_site *overdue) {
    if (scanner || !begin_scanning())
        return;
    int saved = errno;
    if (overdue ? overdue->live > due_at(overdue) : waits >= count_at_waits)
        count_and_scan(call->caller.sp);
    scanner = 0;
    wipe_stack();
    errno = saved;
}

void cg_leaks_allocated(const struct cg_call *call, cg_site allocated) {
    if (!cg_leak_sites || !allocated || allocated >= cg_leak_site_room)
        return;
    struct cg_leak_site *site = &cg_leak_sites[allocated];
    uint32_t live = ++site->live;
    excuse_for_graphs(site, live - 1);
    if (live == due_at(site))
        count_at_waits = 0;
    else if (live > due_at(site)) /* no wait has come */
        look(call, site);
}

void cg_leaks_released(const struct cg_block *block) {
    cg_leaks_used(block->start);
    cg_site site = cg_leak_site_of(block);
    if (cg_leak_sites && cg_leak_sites[site].live)
        cg_leak_sites[site].live--;
}

void cg_leaks_graph_changed(void) {
    graph_changes++;
}

CG_HOT void cg_leaks_after_wait(const struct cg_call *call) {
    if (cg_leak_sites && ++waits >= count_at_waits)
        look(call, NULL);
}

static bool is_listed_in_full(const struct cg_leak_site *site) {
    return cg_options.leaks == CG_LEAKS_FULL && site->held && site->space != CG_SPACE_HEAP;
}

static bool has_lost_many(const struct cg_leak_site *site) {
    return has_scanned_at_exit && site->lost > site->in_graphs &&
           site->missed >= site->in_graphs + FEWEST_BLOCKS &&
           (site->space != CG_SPACE_HEAP || site->missed_bytes >= FEWEST_HEAP_BYTES) &&
           !cg_leak_site_is_cleared(id_of(site));
}

/* The host's reads leave no trace, so a heap site must have lost more. */
static bool is_proven_leak(const struct cg_leak_site *site) {
    return has_lost_many(site) && has_grown(site) &&
           (site->space != CG_SPACE_HEAP || site->missed >= PROVING_HEAP_BLOCKS ||
            site->missed_bytes >= PROVING_HEAP_BYTES);
}

/* This thread's stack is left out: nothing will return to it. */
static void scan_at_exit(void) {
    size_t total = count_sites(true);
    bool is_any_judged = false;
    for (struct cg_leak_site *site = cg_leak_sites, *end = sites_end(); site < end; site++) {
        site->telling_misses = is_listed_in_full(site) || site->missed;
        is_any_judged |= site->telling_misses;
    }
    has_scanned_at_exit = is_any_judged && judge_by_scan(total, UINTPTR_MAX, true);
}

/* LeakSanitizer would accuse a cleared site. It would also end the process before a finding. */
static void excuse(const struct cg_block *block, void *will_accuse) {
    if (*(bool *)will_accuse || cg_leak_site_is_cleared(cg_leak_site_of(block)))
        cg_asan_excuse(block->start);
}

void cg_leaks_at_exit(void) {
    if (cg_options.leaks != CG_LEAKS_OFF && (!cg_leak_sites || cg_site_limit() > cg_leak_site_room))
        cg_count(CG_COUNT_SKIPPED_LEAK_SCANS);
    if (!cg_leak_sites)
        return;
    await_turn_at_exit();
    if (cg_options.leaks == CG_LEAKS_FULL || cg_leak_missed_span)
        scan_at_exit();
    bool will_accuse = false;
    for (struct cg_leak_site *site = cg_leak_sites, *end = sites_end(); site < end; site++)
        will_accuse |= is_proven_leak(site);
    cg_asan_blocks_each(excuse, &will_accuse);
    scanner = 0;
}

/* The outermost CUDA call is the allocation itself, unless a library made it for its own use. */
static bool was_asked_for(const struct cg_finding *finding) {
    const struct cg_stack stack = cg_stack_of(finding->at, finding->entry);
    bool is_allocation = cg_starts_with(stack.call, "cudaMalloc") ||
                         cg_starts_with(stack.call, "cudaHostAlloc") ||
                         cg_starts_with(stack.call, "cuMem");
    const struct cg_frame library = {.module = finding->detail};
    return is_allocation && stack.count && !cg_frame_is_system(&library);
}

/* Once the runtime has shut down, it passes no release on to the driver. So a block that the
 * program could still find at exit may have been released by a destructor, unseen. */
static void report_site(const struct cg_leak_site *site) {
    bool is_lost = is_listed_in_full(site) ? is_proven_leak(site) : has_lost_many(site);
    if (!is_lost && !is_listed_in_full(site))
        return;
    bool is_beyond_reach =
        has_scanned_at_exit && site->missed && !cg_leak_site_is_cleared(id_of(site));
    bool is_proven = is_lost ? is_proven_leak(site) : is_beyond_reach;
    const struct cg_finding finding = {
        .problem = is_lost ? CG_LEAK : CG_UNRELEASED,
        .origin = CG_ORIGIN_HOST,
        .strength = is_proven ? CG_PROVEN : CG_SUSPECTED,
        .entry = cg_allocator_entry(site->space),
        .at = id_of(site),
        .buffer = {.start = site->sample_start, .size = site->sample_size, .space = site->space},
        .detail = cg_library_of(id_of(site)),
        .leak = {is_lost ? site->missed : site->held,
                 is_lost ? site->missed_bytes : site->held_bytes, is_lost}};
    if (is_lost || (site->live && was_asked_for(&finding)))
        cg_report(&finding);
}

void cg_leaks_report(void) {
    if (!cg_leak_sites || (cg_options.leaks != CG_LEAKS_FULL && !has_scanned_at_exit))
        return;
    await_turn_at_exit();
    struct cg_leak_blocks blocks;
    if (cg_leak_blocks_take(&blocks, count_sites(true), true)) {
        cg_leak_missed_update(blocks); /* destructors may have freed lost blocks */
    } else {
        cg_count(CG_COUNT_SKIPPED_LEAK_SCANS);
        has_scanned_at_exit = false;
    }
    scanner = 0;
    /* The process is ending anyway, and the list is worth more than its first entry. */
    cg_options.halt_on_error = false;
    for (struct cg_leak_site *site = cg_leak_sites, *end = sites_end(); site < end; site++)
        report_site(site);
}
