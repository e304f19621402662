#include "check/guards/damage.h"

#include "model/explained.h"
#include "model/launch_log.h"
#include "model/reach.h"
#include "model/trail.h"
#include "model/work.h"
#include "report/report.h"

static struct cg_finding finding_for(const struct cg_call *call, const struct cg_block *block,
                                     const struct cg_damage *damage,
                                     const struct cg_sighting *whole) {
    bool is_inside = block->is_freed && cg_block_holds(block, damage->first);
    struct cg_finding finding =
        cg_finding_at(call, is_inside ? CG_FREED_BLOCK_DAMAGED : CG_GUARD_DAMAGED);
    finding.buffer = *block;
    finding.damage = *damage;
    if (whole && whole->site)
        cg_finding_relate(&finding, (struct cg_related){.role = CG_ROLE_LAST_WHOLE,
                                                        .entry = whole->entry,
                                                        .site = whole->site});
    return finding;
}

/* Whether no kernel that could reach the block ran after that value of cg_kernels_done_through. */
static bool is_hosts_doing(const struct cg_call *call, const struct cg_block *block,
                           uint64_t kernels_done) {
    return !cg_kernels_may_have_run_since(kernels_done) ||
           cg_reach_of(call, block, kernels_done) == CG_OUT_OF_REACH;
}

void cg_damage_report_heap(const struct cg_call *call, const struct cg_block *block,
                           const struct cg_damage *damage, const struct cg_sighting *whole) {
    if (cg_damage_was_explained(block))
        return;
    const struct cg_sighting since = {block->is_freed ? "free" : "its allocation",
                                      block->is_freed ? block->freed : block->allocated, 0};
    struct cg_finding finding = finding_for(call, block, damage, whole ? whole : &since);
    if (damage->neighbour)
        cg_finding_relate(&finding, (struct cg_related){.role = CG_ROLE_NEIGHBOUR,
                                                        .entry = "malloc",
                                                        .site = damage->neighbour});
    if (!is_hosts_doing(call, block, 0))
        finding.origin = CG_ORIGIN_UNKNOWN;
    cg_report(&finding);
}

static void list_suspects(struct cg_finding *finding, const struct cg_cuda_block *record) {
    struct cg_launch_site sites[CG_MAX_RELATED];
    size_t count = cg_trail_find_damager(record, sites);
    if (!count && (!record->given_count || record->given_count > CG_GIVEN_LAUNCHES))
        count = cg_launch_log_select(sites, CG_COUNT(sites), record->kernels_done, false);
    cg_launch_log_relate(finding, CG_ROLE_SUSPECT, sites, count);
    if (count || record->given_count > CG_GIVEN_LAUNCHES)
        return;
    for (const struct cg_given_launch *given = record->given;
         given < record->given + record->given_count; given++)
        cg_finding_relate(finding, (struct cg_related){CG_ROLE_SUSPECT, given->entry, given->site,
                                                       given->kernel, given->count, 0});
}

static void blame_kernel(struct cg_finding *finding, const struct cg_cuda_block *record) {
    finding->problem = CG_KERNEL_DAMAGED_GUARD;
    finding->origin = CG_ORIGIN_DEVICE;
    if (finding->at)
        cg_finding_relate(finding, (struct cg_related){.role = CG_ROLE_FOUND_BROKEN,
                                                       .entry = finding->entry,
                                                       .site = finding->at});
    size_t others = finding->related_count;
    list_suspects(finding, record);
    if (finding->related_count != others + 1)
        return;
    finding->entry = finding->related[others].entry;
    finding->at = finding->related[others].site;
}

void cg_damage_report_cuda(const struct cg_call *call, const struct cg_cuda_block *record,
                           const struct cg_damage *damage) {
    if (cg_damage_was_explained(&record->block))
        return;
    struct cg_finding finding = finding_for(call, &record->block, damage, &record->whole);
    if (record->block.space == CG_SPACE_DEVICE) {
        blame_kernel(&finding, record);
    } else if (record->block.is_freed && record->given_after_free.site) {
        finding = (struct cg_finding){.problem = CG_KERNEL_GIVEN_FREED,
                                      .origin = CG_ORIGIN_HOST,
                                      .strength = CG_PROVEN,
                                      .entry = record->given_after_free.entry,
                                      .at = record->given_after_free.site,
                                      .buffer = record->block,
                                      .detail = record->given_after_free.kernel};
    } else if (record->given_count && record->was_whole_at_launch) {
        blame_kernel(&finding, record);
        finding.is_guess = true;
    } else if (!is_hosts_doing(call, &record->block, record->kernels_done)) {
        finding.origin = CG_ORIGIN_UNKNOWN;
        list_suspects(&finding, record);
    }
    cg_report(&finding);
}

void cg_damage_report_watched(const struct cg_call *call, const struct cg_block *block,
                              const struct cg_damage *damage) {
    struct cg_finding finding = finding_for(call, block, damage, NULL);
    finding.is_declared = true;
    if (block->space == CG_SPACE_STACK)
        finding.problem = CG_LOCAL_DAMAGED;
    if (!is_hosts_doing(call, block, 0))
        finding.origin = CG_ORIGIN_UNKNOWN;
    cg_report(&finding);
}
