/* What follows from a copy once the driver has answered. */
#include "check/access/transfer_use.h"
#include "model/resolve.h"
#include "model/services.h"
#include "report/report.h"

static bool contradicts_claim(const struct cg_side *side) {
    if (side->claim == CG_CLAIM_HOST)
        return side->space == CG_SPACE_DEVICE;
    return side->claim == CG_CLAIM_DEVICE && side->extent.span && side->space < CG_SPACE_PINNED;
}

CG_COLD static void report_wrong_space(const struct cg_use *use, const struct cg_block *block,
                                       enum cg_strength strength) {
    struct cg_finding finding = cg_use_finding(use, CG_COPY_IN_WRONG_SPACE, block);
    finding.strength = strength;
    finding.stopped = strength == CG_PROVEN;
    cg_report(&finding);
}

void cg_transfer_suspect_source(const struct cg_call *call, const struct cg_side *from) {
    report_wrong_space(&(struct cg_use){call, from, false, false}, &from->record->block,
                       CG_SUSPECTED);
}

static bool explain_side(const struct cg_use *use) {
    const struct cg_side *side = use->side;
    const struct cg_extent *extent = &side->extent;
    if (!side->claim || !extent->span)
        return false;

    struct cg_place place;
    cg_resolve(extent->start, &place);
    if (place.registered)
        return !cg_extent_fits(extent, &place.registered->block) &&
               !cg_use_stop(use, CG_COPY_PAST_REGISTRATION, &place.registered->block);
    struct cg_pointer_facts facts = cg_services->describe(extent->start);
    struct cg_block block = place.block;
    if (facts.space && !side->record)
        block = (struct cg_block){.start = facts.start, .size = facts.size, .space = facts.space};
    if (facts.space && facts.size && !side->record && !cg_extent_fits(extent, &block))
        return !cg_use_stop(use, CG_COPY_PAST_END, &block);
    if (!contradicts_claim(side))
        return false;
    if (!block.space || block.is_freed)
        return !cg_use_stop_wild(use);
    report_wrong_space(use, &block, CG_PROVEN);
    return true;
}

bool cg_transfer_explain_refusal(const struct cg_call *call, const struct cg_transfer *transfer) {
    return explain_side(&(struct cg_use){call, &transfer->to, true, false}) ||
           explain_side(&(struct cg_use){call, &transfer->from, false, false});
}
