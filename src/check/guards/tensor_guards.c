#include "check/guards/tensor_guards.h"

#include "check/guards/damage.h"
#include "memory/guard.h"
#include "model/explained.h"
#include "model/owner.h"
#include "model/padding.h"
#include "model/sample.h"
#include "model/services.h"
#include "model/work.h"
#include "os/os.h"
#include "report/report.h"
#include "report/stack.h"
#include "report/summary.h"

enum {
    PINNED_GUARD_BYTES = 64
};

void cg_tensor_guard_write(struct cg_tensor *tensor) {
    struct cg_block *block = &tensor->block;
    block->back_guard_bytes = (uint32_t)cg_min(tensor->room - block->size, PINNED_GUARD_BYTES);
    cg_guard_fill(cg_block_end(block), block->back_guard_bytes);
}

struct look {
    struct cg_block tensor;
    struct cg_damage damage;
};

/* A framework's statics may free a tensor after the driver has unmapped it. */
static void take_damage(const struct cg_block *tensor, void *argument) {
    struct look *look = argument;
    look->tensor = *tensor;
    if (tensor->back_guard_bytes && cg_is_readable(cg_block_end(tensor)))
        cg_guard_take_damage(cg_block_end(tensor), tensor->back_guard_bytes, &look->damage);
}

/* Unless it is the caller's own, another thread may put a longer tensor in its place. */
static enum cg_answer check(const struct cg_call *call, const struct cg_block *tensor,
                            bool is_own) {
    struct cg_cuda_block *slab = tensor->back_guard_bytes ? cg_cuda_block_at(tensor->start) : NULL;
    struct look look = {0};
    if (!slab || !cg_cuda_block_pin(slab))
        return CG_WHOLE;
    if (is_own)
        take_damage(tensor, &look);
    else
        cg_tensor_visit(tensor->start, take_damage, &look);
    cg_cuda_block_unpin(slab);
    if (look.damage.first && !cg_damage_was_explained(&look.tensor))
        cg_damage_report_watched(call, &look.tensor, &look.damage);
    return look.damage.first ? CG_BROKEN : CG_WHOLE;
}

void cg_tensor_guard_check(const struct cg_call *call, const struct cg_block *tensor) {
    check(call, tensor, true);
}

enum cg_answer cg_tensor_guards_check_all(const struct cg_call *call) {
    enum cg_answer all = CG_WHOLE;
    for (struct cg_tensor tensor = {0}; cg_tensor_after(tensor.block.start, &tensor);)
        all = cg_answer_of_both(all, check(call, &tensor.block, false));
    return all;
}

/* Each has two places to land in. One that is given up keeps them, since it may still land. */
static struct probe {
    enum {
        UNUSED,
        BEGUN,
        QUEUED,
        GIVEN_UP
    } state;
    bool is_void;
    bool may_be_used;               /* the program knows the rounded size */
    const struct cg_call *launcher; /* while it is begun */
    struct cg_block tensor;
    size_t bytes;
    const char *before, *after;
    struct cg_marker marker;
    struct cg_related launch;
} probes[CG_SLACK_PLACES / 2];

static struct cg_lock lock;
_Atomic size_t cg_tensor_slack_probes;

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
            .launcher = call,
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
    FOR_EACH_PROBE(probe) {
        cg_lock(&lock);
        bool is_own = probe->state == BEGUN && probe->launcher == call;
        cg_unlock(&lock);
        if (!is_own)
            continue;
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

static void settle_all(bool is_last) {
    FOR_EACH_PROBE(probe) {
        cg_lock(&lock);
        bool has_landed = probe->state == QUEUED && cg_marker_has_landed(probe->marker);
        if (!has_landed && !(is_last && probe->state == QUEUED)) {
            cg_unlock(&lock);
            continue;
        }
        const struct probe seen = *probe;
        bool is_read = has_landed && !probe->is_void;
        const struct cg_damage damage = is_read ? difference_in(probe) : (struct cg_damage){0};
        probe->state = has_landed ? UNUSED : GIVEN_UP;
        cg_tensor_slack_probes--;
        cg_unlock(&lock);
        if (damage.first)
            report(&seen, &damage);
        else if (!is_read)
            cg_guard_unread();
    }
}

void cg_tensor_slack_judge(void) {
    if (cg_tensor_slack_probes)
        settle_all(false);
}

void cg_tensor_slack_end(void) {
    if (cg_tensor_slack_probes)
        settle_all(true);
}

void cg_tensor_slack_after_fork(void) {
    cg_tensor_slack_probes = 0;
}
