#include "check/access/spill.h"

#include "base/arena.h"
#include "check/access/tensor.h"
#include "check/access/transfer_use.h"
#include "memory/guard.h"
#include "model/explained.h"
#include "model/tensor.h"
#include "os/os.h"
#include "report/report.h"
#include "report/suppress/suppress.h"

enum {
    SPILLS = 256,
    WATCHED_BYTES = 8,
    MOST_MAPPED_BYTES = 4 * CG_LARGEST_SPILL
};

/* Like receives share one for good, since any write there is a mistake. */
struct spill {
    uintptr_t start; /* 0 if the finding is suppressed, so that the receive runs as it is */
    struct cg_finding finding;
};

static struct spill *_Atomic spills[SPILLS];
static _Atomic size_t mapped_bytes;
_Atomic size_t cg_spill_count;

static const struct spill *known_spill(const struct cg_finding *finding) {
    for (size_t i = 0; i < cg_min(cg_spill_count, SPILLS); i++) {
        const struct spill *spill = spills[i];
        const struct cg_finding *known = spill ? &spill->finding : NULL;
        if (known && known->at == finding->at && known->buffer.size == finding->buffer.size &&
            known->buffer.allocated == finding->buffer.allocated &&
            known->access.bytes == finding->access.bytes &&
            known->excess_bytes == finding->excess_bytes)
            return spill;
    }
    return NULL;
}

static const struct spill *new_spill(const struct cg_finding *finding, size_t bytes) {
    struct cg_finding suspicion = *finding;
    suspicion.strength = CG_SUSPECTED;
    suspicion.stopped = !cg_is_note(&suspicion);
    cg_report(&suspicion);
    bytes = cg_suppression_was_used() ? 0 : cg_align_up(bytes, cg_page_size());
    if (cg_spill_count >= SPILLS || mapped_bytes + bytes > MOST_MAPPED_BYTES)
        return NULL;
    void *pages = bytes ? cg_pages_map(bytes) : NULL;
    struct spill *spill = pages || !bytes ? cg_arena_alloc(sizeof *spill) : NULL;
    size_t index = spill ? cg_spill_count++ : SPILLS;
    if (index >= SPILLS)
        return NULL;
    mapped_bytes += bytes;
    *spill = (struct spill){(uintptr_t)pages, *finding};
    spill->finding.has_spilled = true;
    cg_guard_fill(spill->start, pages ? WATCHED_BYTES : 0);
    spills[index] = spill;
    return spill;
}

bool cg_spill_admit(const struct cg_call *call, struct cg_message_part *part) {
    struct cg_finding finding;
    finding.access.bytes = 0;
    cg_withheld_overrun = part->spill_unit ? &finding : NULL;
    bool is_admitted = (!cg_tensors_any() || cg_tensors_admit_part(call, part)) &&
                       cg_transfer_admit_part(call, part);
    cg_withheld_overrun = NULL;
    if (!finding.access.bytes)
        return is_admitted;
    struct cg_extent *extent = &part->side.extent;
    size_t room = (extent->span - finding.excess_bytes) / part->spill_unit * part->spill_unit;
    const struct spill *spill = known_spill(&finding);
    if (!spill)
        spill = new_spill(&finding, cg_min(extent->span - room, CG_LARGEST_SPILL));
    if (!spill)
        cg_count(CG_COUNT_UNJUDGED_RECEIVES);
    else if (!spill->start)
        cg_damage_explain(&finding.buffer);
    part->spill = spill ? spill->start : 0;
    *extent = cg_extent_linear(extent->start, room);
    return part->spill;
}

void cg_spills_check(void) {
    struct cg_damage damage;
    for (size_t i = 0; i < cg_min(cg_spill_count, SPILLS); i++) {
        const struct spill *spill = spills[i];
        if (spill && spill->start && cg_guard_take_damage(spill->start, WATCHED_BYTES, &damage))
            cg_report(&spill->finding);
    }
}
