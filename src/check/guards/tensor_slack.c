#include "check/guards/tensor_slack.h"

#include "model/owner.h"
#include "model/padding.h"
#include "model/sample.h"
#include "model/services.h"
#include "model/tensor.h"
#include "model/work.h"
#include "report/report.h"
#include "report/stack.h"
#include "report/summary.h"

/* Each has two places to land in. One that is given up keeps them, since it may still land. */
static struct probe {
    enum {
        UNUSED,
        BEGUN,
        QUEUED,
        GIVEN_UP
    } state;
    bool is_void;
    bool may_be_used; /* the program knows the rounded size */
    struct cg_block tensor;
    size_t bytes;
    const char *before, *after;
    struct cg_marker marker;
    struct cg_related launch;
} probes[CG_SLACK_PLACES / 2];

static struct cg_lock lock;
_Atomic size_t cg_tensor_slack_probes;
static CG_THREAD_LOCAL uint32_t begun; /* a bit for each probe of this thread's launch */
_Static_assert(CG_COUNT(probes) <= 32, "each has a bit");

#define FOR_EACH_PROBE(probe)                                                                      \
    for (struct probe *probe = probes; probe < probes + CG_COUNT(probes); probe++)

static const char *queue_read(const struct cg_call *call, const struct probe *probe,
                              bool is_after) {
    size_t place = CG_GUARD_PLACES + 2 * (size_t)(probe - probes) + is_after;
    const char *contents =
        cg_services->queue_guard_read(call, cg_block_end(&probe->tensor), probe->bytes, place);
    cg_order_queued(call->stream); /* a busy stream no longer shows earlier work to be pending */
    return contents;
}

static struct probe *begin(const struct probe *model) {
    struct probe *found = NULL;
    cg_lock(&lock);
    FOR_EACH_PROBE(probe) {
        if (!found && probe->state == UNUSED)
            *(found = probe) = *model;
    }
    cg_tensor_slack_probes += found != NULL;
    cg_unlock(&lock);
    if (found)
        begun |= 1U << (found - probes);
    return found;
}

static bool has_slack(uintptr_t address, struct cg_tensor *tensor) {
    return cg_tensor_find(address, tensor) && !tensor->block.is_freed &&
           tensor->block.space == CG_SPACE_DEVICE && tensor->room > tensor->block.size;
}

/* PyTorch's and NVIDIA's own kernels are not the user's to mend. */
static bool is_frameworks(cg_site site) {
    const char *library = cg_library_of(site);
    return library && cg_frame_is_system(&(struct cg_frame){.module = library});
}

void cg_tensor_slack_before_launch(const struct cg_call *call, const struct cg_launch *launch) {
    const struct cg_arguments *arguments = &launch->arguments;
    uint32_t outputs = arguments->whole_arguments & ~arguments->reads_only;
    if (!outputs || !launch->record_count || !launch->threads || !call->stream ||
        call->is_captured || cg_run.has_compute_sanitizer)
        return;
    cg_count(CG_COUNT_SLOW_GUARDS);
    /* Behind a gate, more work might fill the stream's queue. */
    if (cg_work_is_gated(call->stream) || !cg_sample(CG_SAMPLE_TENSOR_SLACK, call->site, 0) ||
        is_frameworks(call->site))
        return;
    cg_count(CG_COUNT_SLOW_GUARDS_TRIED);
    cg_tensor_slack_judge();
    for (size_t i = 0; i < arguments->pointer_count; i++) {
        struct cg_tensor tensor;
        if (!(outputs >> i & 1) || !has_slack(arguments->pointers[i], &tensor))
            continue;
        struct probe *probe = begin(&(struct probe){
            .state = BEGUN,
            .may_be_used = tensor.shows_room,
            .tensor = tensor.block,
            .bytes = cg_min(tensor.room - tensor.block.size, CG_CUDA_GUARD_BYTES),
            .launch = {CG_ROLE_SUSPECT, call->entry, cg_call_stack(call), launch->kernel, 1, 0}});
        if (probe)
            probe->before = queue_read(call, probe, false);
        else
            cg_guard_unread();
    }
}

void cg_tensor_slack_after_launch(const struct cg_call *call) {
    for (; begun; begun &= begun - 1) {
        struct probe *probe = &probes[__builtin_ctz(begun)];
        probe->after = probe->before ? queue_read(call, probe, true) : NULL;
        const struct cg_marker marker = probe->after ? cg_services->mark(call) : probe->marker;
        cg_lock(&lock);
        probe->marker = marker;
        probe->state = marker.slot ? QUEUED : probe->before ? GIVEN_UP : UNUSED;
        cg_tensor_slack_probes -= !marker.slot;
        cg_unlock(&lock);
        if (!marker.slot)
            cg_guard_unread();
    }
}

void cg_tensor_slack_reused(uintptr_t start, size_t bytes) {
    cg_lock(&lock);
    FOR_EACH_PROBE(probe) {
        uintptr_t slack = cg_block_end(&probe->tensor);
        if (slack < start + bytes && start < slack + probe->bytes)
            probe->is_void |= probe->state == BEGUN ||
                              (probe->state == QUEUED && !cg_marker_has_landed(probe->marker));
    }
    cg_unlock(&lock);
}

static struct cg_damage difference_in(const struct probe *probe) {
    struct cg_damage damage = {0};
    for (size_t i = 0; i < probe->bytes; i++) {
        if (probe->before[i] != probe->after[i]) {
            damage.last = cg_block_end(&probe->tensor) + i;
            damage.first = damage.first ? damage.first : damage.last;
        }
    }
    damage.sample_bytes =
        (uint8_t)cg_min(damage.last - damage.first + !!damage.first, CG_DAMAGE_SAMPLE_BYTES);
    for (size_t i = 0; i < damage.sample_bytes; i++)
        damage.sample[i] = (uint8_t)probe->after[damage.first - cg_block_end(&probe->tensor) + i];
    return damage;
}

static CG_COLD void report(const struct probe *probe, const struct cg_damage *damage) {
    struct cg_finding finding = {.problem = CG_KERNEL_DAMAGED_GUARD,
                                 .origin = CG_ORIGIN_DEVICE,
                                 .strength = probe->may_be_used ? CG_SUSPECTED : CG_PROVEN,
                                 .entry = probe->launch.entry,
                                 .at = probe->launch.site,
                                 .buffer = probe->tensor,
                                 .damage = *damage};
    cg_finding_relate(&finding, probe->launch);
    cg_report(&finding);
}

static struct probe *first_due_locked(bool is_last) {
    FOR_EACH_PROBE(probe) {
        if (probe->state == QUEUED && (is_last || cg_marker_has_landed(probe->marker)))
            return probe;
    }
    return NULL;
}

/* False if none was due. */
static bool settle_one(bool is_last) {
    cg_lock(&lock);
    struct probe *probe = first_due_locked(is_last);
    if (!probe) {
        cg_unlock(&lock);
        return false;
    }
    const struct probe seen = *probe;
    bool has_landed = cg_marker_has_landed(probe->marker), is_read = has_landed && !probe->is_void;
    const struct cg_damage damage = is_read ? difference_in(probe) : (struct cg_damage){0};
    probe->state = has_landed ? UNUSED : GIVEN_UP;
    cg_tensor_slack_probes--;
    cg_unlock(&lock);
    if (damage.first)
        report(&seen, &damage);
    else if (!is_read)
        cg_guard_unread();
    return true;
}

static void settle_all(bool is_last) {
    while (cg_tensor_slack_probes && settle_one(is_last)) {
    }
}

void cg_tensor_slack_judge(void) {
    settle_all(false);
}

void cg_tensor_slack_end(void) {
    settle_all(true);
}

void cg_tensor_slack_after_fork(void) {
    cg_tensor_slack_probes = 0;
}
