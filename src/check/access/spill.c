#include "check/access/spill.h"

#include "base/arena.h"
#include "check/access/transfer_use.h"
#include "memory/guard.h"
#include "os/os.h"
#include "report/report.h"

enum {
    SPILLS = 256,
    WATCHED_BYTES = 8
};

/* Receives share one for good, since any write there is a mistake. */
struct spill {
    uintptr_t start;
    size_t bytes;
    struct cg_finding finding;
};

static struct spill *_Atomic spills[SPILLS];
_Atomic size_t cg_spill_count;

static struct spill *spill_for(const struct cg_finding *finding, size_t bytes) {
    for (size_t i = 0; i < cg_min(cg_spill_count, SPILLS); i++) {
        struct spill *spill = spills[i];
        if (spill && spill->finding.at == finding->at && spill->bytes >= bytes)
            return spill;
    }
    size_t index = cg_spill_count < SPILLS ? cg_spill_count++ : SPILLS;
    size_t mapped = cg_align_up(2 * bytes, cg_page_size());
    struct spill *spill = index < SPILLS ? cg_arena_alloc(sizeof *spill) : NULL;
    void *pages = spill ? cg_pages_map(mapped) : NULL;
    if (!pages)
        return NULL;
    *spill = (struct spill){(uintptr_t)pages, mapped, *finding};
    cg_guard_fill(spill->start, WATCHED_BYTES);
    return spills[index] = spill;
}

bool cg_spill_admit(const struct cg_call *call, struct cg_message_part *part) {
    struct cg_finding finding = {0};
    cg_withheld_overrun = part->spill_unit ? &finding : NULL;
    bool is_admitted = cg_transfer_admit_part(call, part);
    cg_withheld_overrun = NULL;
    if (!finding.access.bytes)
        return is_admitted;
    struct cg_extent *extent = &part->side.extent;
    size_t room = (extent->span - finding.excess_bytes) / part->spill_unit * part->spill_unit;
    struct spill *spill = spill_for(&finding, extent->span - room);
    if (spill) {
        spill->finding = finding;
        part->spill = spill->start;
        *extent = cg_extent_linear(extent->start, room);
    }
    finding.strength = CG_SUSPECTED;
    cg_use_report(&finding);
    return spill;
}

void cg_spills_check(void) {
    struct cg_damage damage;
    for (size_t i = 0; i < cg_min(cg_spill_count, SPILLS); i++)
        if (spills[i] && cg_guard_take_damage(spills[i]->start, WATCHED_BYTES, &damage))
            cg_report(&spills[i]->finding);
}
