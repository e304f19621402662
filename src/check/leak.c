#include "check/leak.h"

#include "base/options.h"
#include "base/os.h"
#include "base/text.h"
#include "check/flight.h"
#include "check/launch_log.h"
#include "check/leak_owner.h"
#include "check/leak_scan.h"
#include "heap/span.h"
#include "memory/cuda_block.h"
#include "report/report.h"
#include "report/stack.h"
#include "report/summary.h"
#include <errno.h>

enum {
    MANY_BLOCKS = 64,
    RISE_BLOCKS = 12, /* more than registers and stale words can explain */
    RISES_NEEDED = 2,
    SUSPICIOUS_BLOCKS = 2 * RISE_BLOCKS,
    LEAST_NS_PER_BLOCK = 200,
    SMALL_HEAP_BLOCKS = 65536,
    FIRST_LOOKS = 24,
    MOST_CALLS_PUT_OFF = 32,
    CENSUS_PATIENCE_MS = 1000,
    CONTAINER_NODES = 2048,
    NODE_BYTES = 256,
    EXIT_PATIENCE_MS = 5000
};

#define MILLISECONDS(count) ((uint64_t)(count)*1000000)
#define SMALLEST_SCAN_NS MILLISECONDS(2)
#define COUNTING_NS MILLISECONDS(4)
#define ADVANCE_NS MILLISECONDS(150)
#define QUICK_SCAN_NS MILLISECONDS(200)
#define THOROUGH_SCAN_NS MILLISECONDS(3000)

/* Written under the census lock. */
static struct {
    _Atomic uint64_t calls, due_at_calls, not_before_ns;
    _Atomic size_t due_at_blocks, urgent_at_blocks;
    _Atomic size_t due_at_asan_bytes;
    _Atomic unsigned count;
    struct cg_span *_Atomic newest_span;
    uint64_t started_ns, spent_ns;
    uint64_t advanced_ns; /* the part of that which was spent before it was earned */
    uint64_t needed_ns;   /* a scan is not begun with less */
    bool has_seen_loss;
} looks;

_Atomic int cg_leaks_calls_left_to_look;

/* A graph keeps pointers where no scan sees them, so loss before one was built proves nothing. */
static _Atomic unsigned graph_epoch;
static atomic_bool has_launched_graph;

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((weak, visibility("default"))) size_t __sanitizer_get_current_allocated_bytes(void);

static size_t asan_bytes(void) {
    return __sanitizer_get_current_allocated_bytes ? __sanitizer_get_current_allocated_bytes() : 0;
}

static bool has_heap_grown(void) {
    return cg_run.has_asan ? asan_bytes() > looks.due_at_asan_bytes
                           : cg_spans() != looks.newest_span;
}

static void remember_heap(void) {
    size_t bytes = asan_bytes();
    looks.due_at_asan_bytes = bytes + cg_max(CG_MIB / 4, bytes / 16);
    looks.newest_span = cg_spans();
}

/* Some kernels count processor time in coarse ticks, so the wall clock caps it. */
struct stopwatch {
    uint64_t work_ns, wall_ns;
};

static struct stopwatch start_stopwatch(void) {
    return (struct stopwatch){cg_census_work_ns(), cg_now_ns()};
}

static uint64_t cost_ns(struct stopwatch began) {
    return cg_min(cg_census_work_ns() - began.work_ns, cg_now_ns() - began.wall_ns);
}

static bool can_scan(void) {
    return cg_options.leaks != CG_LEAKS_OFF && (!cg_run.malloc_owner || cg_run.has_asan);
}

static uint64_t earned_ns(void) {
    uint64_t elapsed_ns = cg_now_ns() - looks.started_ns;
    return elapsed_ns / 250 +
           (looks.has_seen_loss ? MILLISECONDS(1000) : cg_min(elapsed_ns / 160, MILLISECONDS(100)));
}

static uint64_t credit_ns(void) {
    uint64_t earned = earned_ns();
    return earned - cg_min(earned, looks.spent_ns);
}

static bool is_proven(const struct cg_site_losses *losses) {
    return losses->rises >= RISES_NEEDED && losses->graph_epoch == graph_epoch;
}

static bool is_worth_a_look(struct cg_site_account *account) {
    const struct cg_site_losses *losses = &account->losses;
    uint64_t step = cg_max(RISE_BLOCKS, losses->rises ? 0 : losses->blocks_at_scan / 2);
    return account->held.blocks >= losses->blocks_at_scan + step && !is_proven(losses) &&
           cg_leak_owner_of(account) == CG_OWNER_PROGRAM;
}

/* It grows step by step, as a leak does, and no scan has seen it hold anything like as much. */
static bool is_suspicious(struct cg_site_account *account) {
    const struct cg_site_losses *losses = &account->losses;
    bool is_like_a_container = account->held.blocks > CONTAINER_NODES &&
                               account->held.bytes < account->held.blocks * NODE_BYTES;
    return (account->held.space != CG_SPACE_HEAP ||
            (losses->growing_looks >= 2 && !is_like_a_container)) &&
           account->held.blocks >= cg_max(SUSPICIOUS_BLOCKS, 3 * losses->blocks_at_scan) &&
           is_worth_a_look(account);
}

static bool has_risen(struct cg_site_account *account) {
    const struct cg_site_losses *losses = &account->losses;
    return losses->lost_blocks >= losses->lost_at_rise + RISE_BLOCKS && !is_proven(losses);
}

static bool is_suspect_at_exit(struct cg_site_account *account) {
    const struct cg_site_losses *losses = &account->losses;
    bool was_seen_held = !losses->rises && losses->blocks_at_scan >= RISE_BLOCKS;
    bool is_trifling =
        !losses->rises && account->held.space == CG_SPACE_HEAP && account->held.bytes < CG_MIB;
    return account->held.blocks >= MANY_BLOCKS && !was_seen_held && !is_trifling &&
           cg_leak_owner_of(account) == CG_OWNER_PROGRAM;
}

static bool is_proven_at_exit(struct cg_site_account *account) {
    return is_suspect_at_exit(account) && is_proven(&account->losses);
}

static bool is_lost_at_exit(struct cg_site_account *account) {
    return is_suspect_at_exit(account) && account->losses.lost_blocks >= MANY_BLOCKS;
}

static bool any_site(bool (*test)(struct cg_site_account *account)) {
    for (struct cg_site_account *account = NULL; (account = cg_census_next_locked(account));)
        if (test(account))
            return true;
    return false;
}

static void record_rises(void) {
    for (struct cg_site_account *account = NULL; (account = cg_census_next_locked(account));) {
        struct cg_site_losses *losses = &account->losses;
        if (has_risen(account)) {
            /* The first rise after a graph was built may be that graph's blocks. */
            losses->rises = losses->graph_epoch == graph_epoch ? losses->rises + 1 : 0;
            losses->graph_epoch = graph_epoch;
            losses->lost_at_rise = losses->lost_blocks;
            looks.has_seen_loss = true;
        }
        losses->blocks_at_scan = account->held.blocks;
    }
}

static void record_growth(void) {
    for (struct cg_site_account *account = NULL; (account = cg_census_next_locked(account));) {
        struct cg_site_losses *losses = &account->losses;
        if (account->held.blocks > losses->blocks_at_look)
            losses->growing_looks++;
        else if (account->held.blocks < losses->blocks_at_look / 2)
            losses->growing_looks = 0;
        losses->blocks_at_look = account->held.blocks;
    }
}

static void scan_locked(struct cg_scan_request request) {
    if (request.work_limit_ns < cg_max(looks.needed_ns, request.blocks * LEAST_NS_PER_BLOCK))
        return;
    uint64_t began = cg_census_work_ns();
    bool has_finished = cg_leak_scan_locked(&request);
    if (has_finished && any_site(has_risen)) {
        request.is_thorough = true;
        request.work_limit_ns += THOROUGH_SCAN_NS;
        has_finished = cg_leak_scan_locked(&request);
    }
    if (has_finished)
        record_rises();
    else
        looks.needed_ns = cg_min(2 * (cg_census_work_ns() - began), THOROUGH_SCAN_NS);
}

/* A short run earns no scan, so a suspicious site gets a few in advance. */
static void look_locked(uintptr_t frame) {
    struct stopwatch began = start_stopwatch();
    struct cg_scan_request request = {.blocks = cg_census_count_locked(false), .frame = frame};
    record_growth();
    looks.spent_ns += cost_ns(began);
    bool can_advance = looks.advanced_ns < ADVANCE_NS && request.blocks < SMALL_HEAP_BLOCKS;
    if (!can_advance)
        looks.urgent_at_blocks = SIZE_MAX;
    if (!any_site(is_worth_a_look))
        return;
    request.work_limit_ns = cg_min(credit_ns(), THOROUGH_SCAN_NS);
    bool is_advance =
        can_advance && request.work_limit_ns < QUICK_SCAN_NS && any_site(is_suspicious);
    if (is_advance)
        request.work_limit_ns = QUICK_SCAN_NS;
    began = start_stopwatch();
    scan_locked(request);
    uint64_t scan_ns = cost_ns(began);
    looks.spent_ns += scan_ns;
    if (is_advance)
        looks.advanced_ns += scan_ns;
}

/* The time at which the debt will have been earned, near enough. */
static uint64_t end_of_rest_ns(void) {
    uint64_t allowed_ns = earned_ns() + looks.advanced_ns + COUNTING_NS;
    return looks.spent_ns > allowed_ns ? cg_now_ns() + (looks.spent_ns - allowed_ns) * 250 : 0;
}

/* The first looks at a small heap go by counts alone, so that a short run's verdict does not
 * depend on the machine's load, or on when the background thread takes its census. */
static bool is_urgent(size_t blocks) {
    return blocks >= looks.urgent_at_blocks ||
           (looks.count < FIRST_LOOKS && looks.urgent_at_blocks != SIZE_MAX);
}

void cg_leaks_after_calls(void) {
    if (!looks.started_ns)
        return;
    uint64_t calls =
        atomic_fetch_add(&looks.calls, CG_CALLS_BETWEEN_LEAK_CHECKS) + CG_CALLS_BETWEEN_LEAK_CHECKS;
    size_t blocks = cg_cuda_blocks_totals(CG_CUDA_LIVE).blocks;
    if (calls < looks.due_at_calls && blocks < looks.due_at_blocks && !has_heap_grown())
        return;
    if (!cg_leaks_look_is_due() && can_scan() &&
        (is_urgent(blocks) || cg_now_ns() >= looks.not_before_ns))
        cg_leaks_calls_left_to_look = MOST_CALLS_PUT_OFF;
}

/* A look can outlast the queued work, and a race against that work could then not be proven. */
void cg_leaks_look(const struct cg_call *call) {
    bool has_pending_work = cg_flights_any() || !cg_launch_log_is_idle();
    if (has_pending_work && --cg_leaks_calls_left_to_look > 0)
        return;
    cg_leaks_calls_left_to_look = 0;
    uint64_t calls = looks.calls;
    size_t blocks = cg_cuda_blocks_totals(CG_CUDA_LIVE).blocks;
    if (is_urgent(blocks) ? !cg_lock_within(&cg_census_lock, CENSUS_PATIENCE_MS)
                          : !cg_lock_try(&cg_census_lock))
        return;
    int saved = errno;
    looks.count++;
    look_locked(call->caller.sp);
    looks.not_before_ns = end_of_rest_ns();
    looks.due_at_calls = calls + 2 * (uint64_t)CG_CALLS_BETWEEN_LEAK_CHECKS + calls / 4;
    looks.due_at_blocks = blocks + RISE_BLOCKS + blocks / 8;
    if (blocks >= looks.urgent_at_blocks)
        looks.urgent_at_blocks = 3 * blocks;
    remember_heap();
    errno = saved;
    cg_unlock(&cg_census_lock);
}

void cg_leaks_after_graph_call(const struct cg_call *call) {
    const char *entry = call->entry;
    bool is_use = cg_starts_with(entry, "cuGraphLaunch") || cg_starts_with(entry, "cuGraphUpload");
    if (is_use ? !atomic_exchange(&has_launched_graph, true) : !cg_starts_with(entry, "cuGraphics"))
        graph_epoch++;
}

void cg_leaks_start(void) {
    looks.needed_ns = SMALLEST_SCAN_NS;
    looks.urgent_at_blocks = 2 * (size_t)SUSPICIOUS_BLOCKS;
    looks.due_at_calls = 2 * (uint64_t)CG_CALLS_BETWEEN_LEAK_CHECKS;
    looks.due_at_blocks = RISE_BLOCKS;
    remember_heap();
    looks.started_ns = cg_now_ns();
}

static struct cg_finding finding_for(const struct cg_site_account *account,
                                     enum cg_problem problem) {
    const struct cg_holding *held = &account->held;
    return (struct cg_finding){.problem = problem,
                               .origin = CG_ORIGIN_HOST,
                               .strength = CG_PROVEN,
                               .entry = cg_allocator_entry(held->space),
                               .at = held->site,
                               .buffer = account->sample,
                               .detail = cg_leak_library_of(held->site),
                               .leak = {held->blocks, held->bytes, false}};
}

/* The process is ending anyway, and the list is worth more than its first entry. */
static void report_and_go_on(const struct cg_finding *finding) {
    bool halts = cg_options.halt_on_error;
    cg_options.halt_on_error = false;
    cg_report(finding);
    cg_options.halt_on_error = halts;
}

static bool scan_at_exit(uintptr_t frame) {
    struct cg_scan_request request = {
        .blocks = cg_census_count_locked(true), .frame = frame, .is_at_exit = true};
    request.work_limit_ns = any_site(is_proven_at_exit)
                                ? THOROUGH_SCAN_NS
                                : cg_min(credit_ns() + SMALLEST_SCAN_NS, QUICK_SCAN_NS);
    if (!any_site(is_suspect_at_exit))
        return false;
    bool has_finished = request.work_limit_ns >= request.blocks * LEAST_NS_PER_BLOCK &&
                        cg_leak_scan_locked(&request);
    if (has_finished && !any_site(is_lost_at_exit))
        return false;
    request.is_thorough = true;
    if (has_finished && cg_leak_scan_locked(&request))
        return true;
    cg_count(CG_COUNT_SKIPPED_LEAK_SCANS);
    return false;
}

void cg_leaks_report_lost(void) {
    bool is_in_debt = !looks.has_seen_loss && cg_now_ns() < looks.not_before_ns;
    if (cg_options.leaks == CG_LEAKS_OFF)
        return;
    if (is_in_debt || !can_scan() || !cg_lock_within(&cg_census_lock, EXIT_PATIENCE_MS)) {
        cg_count(CG_COUNT_SKIPPED_LEAK_SCANS);
        return;
    }
    bool has_scanned = scan_at_exit((uintptr_t)__builtin_frame_address(0));
    for (struct cg_site_account *account = NULL;
         has_scanned && (account = cg_census_next_locked(account));) {
        if (!is_lost_at_exit(account) || account->losses.is_reported)
            continue;
        struct cg_finding finding = finding_for(account, CG_LEAK);
        finding.strength = is_proven(&account->losses) ? CG_PROVEN : CG_SUSPECTED;
        finding.leak.blocks = account->losses.lost_blocks;
        finding.leak.bytes = account->losses.lost_bytes;
        finding.leak.is_unreachable = true;
        account->losses.is_reported = !cg_is_note(&finding);
        report_and_go_on(&finding);
    }
    cg_unlock(&cg_census_lock);
}

/* The outermost CUDA call is the allocation itself, unless a library made it for its own use. */
static bool was_asked_for(const struct cg_finding *finding) {
    struct cg_stack stack;
    cg_stack_resolve(&stack, finding->at, finding->entry);
    bool is_allocation = cg_starts_with(stack.call, "cudaMalloc") ||
                         cg_starts_with(stack.call, "cudaHostAlloc") ||
                         cg_starts_with(stack.call, "cuMem");
    const struct cg_frame library = {.module = finding->detail};
    return is_allocation && stack.count && !cg_frame_is_system(&library);
}

void cg_leaks_report_unreleased(void) {
    if (cg_options.leaks != CG_LEAKS_FULL || !cg_lock_within(&cg_census_lock, EXIT_PATIENCE_MS))
        return;
    cg_census_count_locked(true);
    for (struct cg_site_account *account = NULL; (account = cg_census_next_locked(account));) {
        if (account->held.space == CG_SPACE_HEAP || account->losses.is_reported)
            continue;
        const struct cg_finding finding = finding_for(account, CG_UNRELEASED);
        if (was_asked_for(&finding))
            report_and_go_on(&finding);
    }
    cg_unlock(&cg_census_lock);
}
