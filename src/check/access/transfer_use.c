#include "check/access/transfer_use.h"

#include "check/access/access.h"
#include "report/report.h"
#include "report/suppress/suppress.h"

/* Few programs have anything mapped below this. */
static const uintptr_t NULL_REACH = (uintptr_t)1 << 32;

struct cg_finding cg_use_finding(const struct cg_use *use, enum cg_problem problem,
                                 const struct cg_block *block) {
    struct cg_finding finding = cg_finding_at(use->call, problem);
    finding.stopped = true;
    if (use->call->origin)
        cg_finding_relate(&finding, *use->call->origin);
    finding.access = (struct cg_access){use->side->extent.start, use->side->extent.span,
                                        use->is_write ? CG_ACCESS_WRITE : CG_ACCESS_READ};
    if (block)
        finding.buffer = *block;
    if (problem == CG_COPY_PAST_END || problem == CG_COPY_PAST_ROOM ||
        problem == CG_COPY_PAST_REGISTRATION)
        finding.excess_bytes = cg_extent_excess(&use->side->extent, cg_block_end(&finding.buffer));
    if (problem == CG_COPY_BEFORE_START)
        finding.excess_bytes = finding.buffer.start - finding.access.start;
    return finding;
}

CG_THREAD_LOCAL struct cg_finding *cg_withheld_overrun;

static bool withhold(const struct cg_finding *finding) {
    if (!cg_withheld_overrun || finding->buffer.space > CG_SPACE_PINNED ||
        finding->excess_bytes > finding->access.bytes ||
        (finding->problem != CG_COPY_PAST_END && finding->problem != CG_COPY_PAST_ROOM) ||
        finding->strength != CG_PROVEN)
        return false;
    *cg_withheld_overrun = *finding;
    return true;
}

bool cg_use_stop(const struct cg_use *use, enum cg_problem problem, const struct cg_block *block) {
    struct cg_finding finding = cg_use_finding(use, problem, block);
    if (withhold(&finding))
        return false;
    cg_report(&finding);
    return cg_suppression_was_used() && block && block->space < CG_SPACE_PINNED && !block->is_freed;
}

/* A suspected copy runs, and may do so in a hot loop. */
static bool is_first_suspicion(const struct cg_finding *note) {
    static _Atomic uintptr_t seen[1 << 8];
    uintptr_t key =
        (uintptr_t)note->buffer.name * 31 + note->at + ((uintptr_t)note->buffer.allocated << 32);
    _Atomic uintptr_t *place = &seen[cg_hash_bits(key, 8)];
    return *place != key && atomic_exchange(place, key) != key;
}

void cg_use_report(struct cg_finding *finding) {
    if (withhold(finding))
        return;
    finding->stopped = !cg_is_note(finding);
    if (finding->stopped || is_first_suspicion(finding))
        cg_report(finding);
}

CG_COLD bool cg_use_suspect(const struct cg_use *use, enum cg_problem problem,
                            const struct cg_block *block) {
    struct cg_finding finding = cg_use_finding(use, problem, block);
    finding.strength = CG_SUSPECTED;
    cg_use_report(&finding);
    return !finding.stopped || cg_suppression_was_used();
}

bool cg_use_stop_wild(const struct cg_use *use) {
    const struct cg_side *side = use->side;
    uintptr_t start = side->extent.start;
    if (start < NULL_REACH &&
        cg_access_explain_null(use->call, start, side->claim != CG_CLAIM_DEVICE,
                               side->claim != CG_CLAIM_HOST))
        return false;
    return cg_use_stop(use, start < CG_NULL_PAGE_END ? CG_COPY_OF_NULL : CG_COPY_OF_UNMAPPED, NULL);
}
