/* Copies, launches and releases of a buffer that a request of MPI's keeps busy. */
#include "check/race/hold.h"
#include "check/race/messages.h"
#include "model/owner.h"
#include "model/resolve.h"
#include "model/tensor.h"
#include "model/work.h"
#include "report/report.h"

static struct cg_finding finding_for(const struct cg_call *call, const struct cg_busy_buffer *busy,
                                     const struct cg_block *block, enum cg_deed deed) {
    struct cg_finding finding = cg_finding_at(call, CG_MESSAGE_BUFFER_USED);
    finding.buffer = cg_tensor_or(busy->start, block);
    finding.racers[0].deed = deed;
    finding.racers[1].deed = busy->is_written ? CG_WRITES : CG_READS;
    cg_finding_relate(&finding, (struct cg_related){.role = CG_ROLE_REQUEST,
                                                    .entry = busy->entry,
                                                    .site = busy->site,
                                                    .bytes = busy->has_gaps ? 0 : busy->span});
    return finding;
}

/* The stream may be held back, on purpose, until the request is complete. */
CG_COLD static void judge_side(const struct cg_call *call, const struct cg_side *side,
                               bool writes) {
    if (cg_site_is_mpis(call->site) || !cg_message_race_is_tried(CG_SAMPLE_RACE_AGAIN, call->site))
        return;
    bool is_gated = call->stream && cg_work_is_gated(call->stream);
    bool may_wait = is_gated || (call->stream && cg_work_is_behind_kernel(call->stream));
    bool would_run = !may_wait || cg_hold_for(call->stream, (struct cg_marker){0});
    struct cg_busy_buffer busy;
    if ((is_gated && !would_run) || !cg_requests_find(&side->extent, writes, &busy))
        return;
    const struct cg_block block = cg_block_at(side->extent.start);
    struct cg_finding finding = finding_for(call, &busy, &block, writes ? CG_WRITES : CG_READS);
    uintptr_t start = cg_max(side->extent.start, busy.start);
    uintptr_t end = cg_min(side->extent.start + side->extent.span, busy.start + busy.span);
    finding.access =
        (struct cg_access){start, end - start, writes ? CG_ACCESS_WRITE : CG_ACCESS_READ};
    finding.strength = would_run ? CG_PROVEN : CG_SUSPECTED;
    finding.race_doubt = would_run ? CG_RACE_IS_SURE : CG_RACE_KERNEL_MAY_GATE;
    cg_report(&finding);
}

void cg_busy_check_side(const struct cg_call *call, const struct cg_side *side, bool writes) {
    struct cg_busy_buffer busy;
    if (side->claim && side->extent.span && cg_requests_find(&side->extent, writes, &busy))
        judge_side(call, side, writes);
}

/* A stencil on the inside of an array is how programs hide the time that its halo takes. So a
 * receive must cover all that the kernel can reach through a pointer. */
void cg_busy_check_launch(const struct cg_call *call, const struct cg_launch *launch) {
    const struct cg_arguments *arguments = &launch->arguments;
    if (!launch->threads || !call->stream ||
        !cg_message_race_is_tried(CG_SAMPLE_BUSY_ARGUMENTS, call->site))
        return;
    for (size_t i = 0; i < arguments->pointer_count; i++) {
        const struct cg_extent first = cg_extent_linear(arguments->pointers[i], 1);
        struct cg_busy_buffer busy;
        if (!(arguments->whole_arguments >> i & 1) || !cg_requests_find(&first, false, &busy))
            continue;
        const struct cg_block home = cg_block_at(first.start);
        struct cg_finding finding = finding_for(call, &busy, &home, CG_READS);
        if (busy.has_gaps || !finding.buffer.size || arguments->is_volatile ||
            busy.start + busy.span < cg_block_end(&finding.buffer) ||
            cg_work_is_gated(call->stream) || cg_site_is_mpis(call->site))
            continue;
        finding.strength = CG_SUSPECTED;
        finding.race_doubt = CG_RACE_KERNEL_MAY_NOT_USE;
        finding.racers[0].is_kernel = true;
        cg_report(&finding);
    }
}

void cg_busy_check_release(const struct cg_call *call, const struct cg_block *block) {
    const struct cg_extent whole = cg_extent_linear(block->start, block->size);
    for (struct cg_busy_buffer busy; cg_requests_find(&whole, true, &busy);) {
        cg_request_end(busy.request);
        struct cg_finding finding = finding_for(call, &busy, block, CG_FREES);
        if (!cg_site_is_mpis(finding.at))
            cg_report(&finding);
    }
}
