#include "check/leak/leak.h"

#include "asan/asan.h"
#include "asan/blocks.h"
#include "base/options.h"
#include "base/text.h"
#include "check/leak/leak_scan.h"
#include "check/leak/leak_site.h"
#include "heap/heap.h"
#include "model/census.h"
#include "model/cuda_block.h"
#include "model/order.h"
#include "model/owner.h"
#include "os/os.h"
#include "report/report.h"
#include "report/stack.h"
#include "report/summary.h"
#include <string.h>
#include <sys/resource.h>

enum {
    FIRST_SCAN_BLOCKS = 4,
    FEWEST_BLOCKS = 6,          /* that make a leak: ten, less those that stale words still reach */
    FEWEST_HEAP_BYTES = 4096,   /* libraries lose less than this for good, and do no harm */
    PROVING_HEAP_BYTES = 32768, /* the host's reads leave no trace, so it takes more to accuse */
    FEWEST_HANDLES = 64,        /* fewer cost next to nothing, and pools of streams need no scan */
    LARGE_HEAP_BLOCKS = 65536,
    BLOCKS_A_BYTE = 16,
    EARLY_WAITS = 1024,
    RUNTIME_FRAMES = 8
};

struct cg_leak_site *cg_leak_sites;
cg_site cg_leak_site_room;

/* The thread that is counting or scanning. A scan reads the GPU, so no call waits for it: what is
 * due meanwhile stays due. */
static _Atomic int scanner;
static _Atomic uint32_t graph_changes;
static _Atomic uint64_t waits, count_at_waits;
static uint64_t fruitless_scans;
static struct {
    size_t blocks, heap_peak_bytes;
    uint64_t moment;
} latest_count;
static atomic_bool has_scanned_at_exit;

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

/* The first for NULL. */
static struct cg_leak_site *next_holder(const struct cg_leak_site *previous) {
    cg_site site = previous ? id_of(previous) + 1 : 0;
    return cg_census_next_holder(&site) && site < cg_leak_site_room ? &cg_leak_sites[site] : NULL;
}

static void excuse_for_graphs(struct cg_leak_site *site, uint32_t blocks) {
    uint32_t changes = graph_changes;
    if (site->graph_changes == changes || site->handle_maker)
        return;
    if (site->in_graphs && blocks > site->in_graphs + FEWEST_BLOCKS)
        cg_count(CG_COUNT_SKIPPED_LEAK_SCANS);
    site->graph_changes = changes;
    site->in_graphs = blocks;
}

static uint32_t due_at(const struct cg_leak_site *site) {
    return site->in_graphs +
           cg_max(site->due_at, site->handle_maker ? FEWEST_HANDLES : FIRST_SCAN_BLOCKS);
}

/* Brings the site up to the latest census. */
static struct cg_account refresh(struct cg_leak_site *site) {
    const struct cg_account account = cg_census_account(id_of(site));
    site->unreached = site->telling_misses = 0;
    excuse_for_graphs(site, account.held.blocks);
    if (account.held.blocks && !site->owner)
        site->owner = account.held.space == CG_SPACE_HEAP || !id_of(site) ? cg_owner_of(id_of(site))
                                                                          : CG_OWNER_PROGRAM;
    return account;
}

/* Judges the sites that have `telling_misses`. */
static bool judge_by_scan(size_t total, uintptr_t frame) {
    struct cg_leak_blocks blocks = {0};
    bool has_finished = (!cg_run.malloc_owner || cg_run.has_asan) &&
                        cg_leak_blocks_take(&blocks, total) && cg_leak_scan(&blocks, frame);
    cg_count(has_finished ? CG_COUNT_LEAK_SCANS : CG_COUNT_SKIPPED_LEAK_SCANS);
    if (!has_finished) {
        cg_leak_blocks_release(&blocks);
        return false;
    }
    for (struct cg_leak_site *site = NULL; (site = next_holder(site));) {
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

/* A heap site that was filled in one go, between two waits, is a container and no leak. Beside
 * many blocks, which make a scan dear, it must hold more before it gets one. */
static bool is_due(const struct cg_leak_site *site, const struct cg_account *account) {
    return account->held.blocks >= due_at(site) && site->owner == CG_OWNER_PROGRAM &&
           (account->held.space != CG_SPACE_HEAP ||
            (account->peaks > 2 &&
             account->held.bytes >=
                 cg_max(FEWEST_HEAP_BYTES, latest_count.blocks / BLOCKS_A_BYTE)));
}

/* Scans that find nothing are rationed, by each doubling of the run. A large heap gets fewer. */
static bool may_scan_on_spec(size_t total) {
    unsigned doublings = 64 - __builtin_clzll(waits + 1);
    return fruitless_scans < (uint64_t)(4 + doublings) * (total < LARGE_HEAP_BLOCKS ? 4 : 1);
}

/* The next power of two. But other threads go on allocating during a scan, and may pass several
 * before the next; that one is then followed up soon, or no growth might ever be seen. */
static uint32_t next_due(const struct cg_leak_site *site, uint32_t blocks, enum cg_space space) {
    uint32_t power = 2U << (31 - __builtin_clz(blocks));
    return space == CG_SPACE_HEAP ? power : cg_min(power, blocks + due_at(site) - site->in_graphs);
}

CG_NOINLINE static void count_and_scan(uintptr_t frame) {
    size_t total = cg_census_take();
    latest_count.blocks = total;
    latest_count.heap_peak_bytes = cg_heap_peak_bytes();
    latest_count.moment = cg_moment_now() + waits;
    bool is_any_due = false;
    bool is_following_up = false;
    for (struct cg_leak_site *site = NULL; (site = next_holder(site));) {
        const struct cg_account account = refresh(site);
        site->live = account.held.blocks; /* a context's end takes blocks unannounced */
        if (!is_due(site, &account))
            continue;
        uint32_t blocks = account.held.blocks - site->in_graphs;
        site->due_at = next_due(site, blocks, account.held.space);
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
    judge_by_scan(total, frame);
    for (struct cg_leak_site *site = NULL; (site = next_holder(site));)
        if (site->telling_misses)
            cg_census_note_lost(id_of(site), site->lost);
}

/* A scan leaves addresses on the stack, where the next one would take them for the program's. */
CG_NOINLINE static void wipe_stack(void) {
    char bytes[4096];
    explicit_bzero(bytes, sizeof bytes);
}

/* Of many blocks even a fingerprint is dear, and their pages stand in. */
static bool has_heap_changed(void) {
    static uint64_t fingerprint;
    if (latest_count.blocks >= LARGE_HEAP_BLOCKS)
        return cg_heap_peak_bytes() > latest_count.heap_peak_bytes;
    uint64_t before = fingerprint;
    fingerprint = cg_heap_fingerprint();
    return fingerprint != before;
}

/* Only a count shows which heap site has grown. One is made if the heap has changed, or after as
 * many waits and pieces of work as there are blocks. */
static bool is_count_due(void) {
    bool is_asked_for = !count_at_waits;
    count_at_waits = waits + 1 + (waits < EARLY_WAITS ? waits / 8 : waits / 3);
    /* The fingerprint comes first, so that it keeps up. */
    return cg_run.has_asan || has_heap_changed() || is_asked_for ||
           cg_moment_now() + waits - latest_count.moment >= latest_count.blocks;
}

/* `overdue` is NULL after a wait. */
CG_COLD static void look(const struct cg_call *call, const struct cg_leak_site *overdue) {
    if (scanner || !begin_scanning())
        return;
    CG_KEEP_ERRNO;
    if (overdue ? overdue->live > due_at(overdue) : is_count_due())
        count_and_scan(call->caller.sp);
    scanner = 0;
    wipe_stack();
}

void cg_leaks_allocated(const struct cg_call *call, cg_site allocated) {
    if (!cg_leak_sites || !allocated || allocated >= cg_leak_site_room)
        return;
    struct cg_leak_site *site = &cg_leak_sites[allocated];
    uint32_t live = ++site->live;
    cg_census_note_holder(allocated);
    excuse_for_graphs(site, live - 1);
    if (live == due_at(site))
        count_at_waits = 0;
    else if (live > due_at(site)) /* no wait has come */
        look(call, site);
}

void cg_leaks_handle_made(const struct cg_call *call) {
    if (cg_leak_sites && cg_leak_site_of(call->site))
        cg_leak_sites[call->site].handle_maker = call->entry;
    cg_leaks_allocated(call, call->site);
}

void cg_leaks_released(const struct cg_block *block) {
    cg_leaks_used(block->start);
    cg_site site = cg_leak_site_of(block->allocated);
    if (cg_leak_sites && cg_leak_sites[site].live)
        cg_leak_sites[site].live--;
}

void cg_leaks_kept_by_driver(uintptr_t address) {
    const struct cg_cuda_block *record = cg_cuda_block_at(address);
    if (cg_leak_sites && record)
        cg_leak_group_of(cg_leak_site_of(record->block.allocated))->is_cleared = true;
}

void cg_leaks_graph_changed(void) {
    graph_changes++;
}

CG_HOT void cg_leaks_after_wait(const struct cg_call *call) {
    CG_STORE(waits, waits + 1); /* threads may lose a few, and pay for no fence */
    if (cg_leak_sites && waits >= count_at_waits)
        look(call, NULL);
}

static bool is_listed_in_full(const struct cg_holding *held) {
    return cg_options.leaks == CG_LEAKS_FULL && held->blocks && held->space != CG_SPACE_HEAP &&
           held->space != CG_SPACE_HANDLE;
}

static bool is_out_of_reach(const struct cg_leak_site *site) {
    return has_scanned_at_exit && site->missed && !cg_leak_site_is_cleared(id_of(site));
}

static bool has_lost_many(const struct cg_leak_site *site, enum cg_space space) {
    return is_out_of_reach(site) && site->lost > site->in_graphs &&
           site->missed >=
               site->in_graphs + (space == CG_SPACE_HANDLE ? FEWEST_HANDLES : FEWEST_BLOCKS) &&
           (space != CG_SPACE_HEAP || site->missed_bytes >= FEWEST_HEAP_BYTES);
}

static bool has_kept_losing(const struct cg_leak_site *site, enum cg_space space) {
    return has_lost_many(site, space) && site->first_lost > site->in_graphs &&
           site->lost > site->first_lost &&
           (space != CG_SPACE_HEAP || site->missed_bytes >= PROVING_HEAP_BYTES);
}

/* This thread's stack is left out: nothing will return to it. */
static void scan_at_exit(void) {
    size_t total = cg_census_take();
    bool is_any_judged = false;
    for (struct cg_leak_site *site = NULL; (site = next_holder(site));) {
        const struct cg_account account = refresh(site);
        site->telling_misses = is_listed_in_full(&account.held) || site->missed;
        is_any_judged |= site->telling_misses;
    }
    has_scanned_at_exit = is_any_judged && judge_by_scan(total, UINTPTR_MAX);
}

/* LeakSanitizer would accuse a cleared site. It would also end the process before a finding. */
static void excuse(const struct cg_block *block, void *will_accuse) {
    if (*(bool *)will_accuse || cg_leak_site_is_cleared(cg_leak_site_of(block->allocated)))
        cg_asan_excuse(block->start);
}

void cg_leaks_at_exit(void) {
    if (cg_options.leaks != CG_LEAKS_OFF && (!cg_leak_sites || cg_site_limit() > cg_leak_site_room))
        cg_count(CG_COUNT_SKIPPED_LEAK_SCANS);
    if (!cg_leak_sites)
        return;
    await_turn_at_exit();
    cg_census_end();
    if (cg_options.leaks == CG_LEAKS_FULL || cg_leak_missed_span)
        scan_at_exit();
    bool will_accuse = false;
    for (struct cg_leak_site *site = NULL; (site = next_holder(site));)
        will_accuse |= has_kept_losing(site, cg_census_account(id_of(site)).held.space);
    cg_asan_blocks_each(excuse, &will_accuse);
    scanner = 0;
}

void cg_leaks_late_call(const struct cg_caller *caller) {
    if (has_scanned_at_exit)
        cg_leak_sites[cg_leak_site_of(cg_site_of(caller, RUNTIME_FRAMES))].is_late_call = true;
}

/* Without symbols, a static runtime's public functions cannot be told from its own tidying up. */
static bool has_called_runtime_late(bool has_symbols) {
    for (struct cg_leak_site *site = cg_leak_sites, *end = sites_end(); site < end; site++)
        if (site->is_late_call && (!has_symbols || !id_of(site) ||
                                   cg_starts_with(cg_stack_of(id_of(site), "cu").call, "cuda")))
            return true;
    return false;
}

/* The outermost CUDA call is the allocation itself, unless a library made it for its own use. */
static bool was_asked_for(const struct cg_stack *stack, const char *library) {
    bool is_allocation = cg_starts_with(stack->call, "cudaMalloc") ||
                         cg_starts_with(stack->call, "cudaHostAlloc") ||
                         cg_starts_with(stack->call, "cuMem");
    return is_allocation && stack->count &&
           !cg_frame_is_system(&(struct cg_frame){.module = library});
}

static void report_site(const struct cg_leak_site *site, bool have_destructors_run) {
    const struct cg_account account = cg_census_account(id_of(site));
    const struct cg_holding *held = &account.held;
    bool is_proven = has_kept_losing(site, held->space);
    bool is_lost = is_listed_in_full(held) ? is_proven : has_lost_many(site, held->space);
    if (!is_lost && !(is_listed_in_full(held) && site->live))
        return;
    const char *entry = site->handle_maker ? site->handle_maker : cg_allocator_entry(held->space);
    const char *library = cg_library_of(held->site);
    const struct cg_stack stack = cg_stack_of(held->site, entry);
    if (!is_lost && !was_asked_for(&stack, library))
        return;
    is_proven |= !is_lost && is_out_of_reach(site);
    /* With one rank, NCCL 2.28 loses a record for each collective, whatever its user does. */
    is_proven &= !(held->space == CG_SPACE_HEAP && library && cg_starts_with(library, "libnccl."));
    bool has_symbols = cg_starts_with(stack.call, "cuda") || stack.frames[0]->name;
    bool may_be_released =
        is_proven && (!have_destructors_run ||
                      (held->space != CG_SPACE_HEAP && has_called_runtime_late(has_symbols)));
    cg_report(
        &(struct cg_finding){.problem = is_lost && !may_be_released ? CG_LEAK : CG_UNRELEASED,
                             .origin = CG_ORIGIN_HOST,
                             .strength = is_proven && !may_be_released ? CG_PROVEN : CG_SUSPECTED,
                             .entry = entry,
                             .at = held->site,
                             .buffer = {.start = account.sample_start,
                                        .size = account.sample_size,
                                        .space = held->space},
                             .detail = library,
                             .leak = {is_lost ? site->missed : held->blocks,
                                      is_lost ? site->missed_bytes : held->bytes, is_lost}});
}

void cg_leaks_report(bool have_destructors_run) {
    if (!cg_leak_sites || (cg_options.leaks != CG_LEAKS_FULL && !has_scanned_at_exit))
        return;
    await_turn_at_exit();
    cg_census_end();
    size_t total = cg_census_take();
    for (struct cg_leak_site *site = NULL; (site = next_holder(site));)
        refresh(site);
    struct cg_leak_blocks blocks;
    if (cg_leak_blocks_take(&blocks, total)) {
        cg_leak_missed_update(blocks); /* destructors may have freed lost blocks */
    } else {
        cg_count(CG_COUNT_SKIPPED_LEAK_SCANS);
        has_scanned_at_exit = false;
    }
    scanner = 0;
    /* The process is ending anyway, and the list is worth more than its first entry. */
    cg_options.halt_on_error = false;
    for (struct cg_leak_site *site = NULL; (site = next_holder(site));)
        report_site(site, have_destructors_run);
}
