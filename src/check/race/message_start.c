/* A call of MPI's on bytes that a copy or a kernel may not have finished with. */
#include "check/race/checksum.h"
#include "check/race/hold.h"
#include "check/race/messages.h"
#include "check/race/queued_use.h"
#include "model/owner.h"
#include "model/resolve.h"
#include "model/tensor.h"
#include "model/work.h"
#include "report/report.h"

enum {
    SUMMED_DEVICE_BYTES = 2048
};

struct race {
    const struct cg_message_part *part;
    struct cg_cuda_block *record;
    struct cg_queued_use work;
    struct cg_extent shared;
    bool is_exact; /* the work surely uses those bytes, or all that it can reach are among them */
};

/* 0 if it cannot be read. A read through the driver moves no page of managed memory. */
static uint64_t sum_of(struct cg_cuda_block *record, uintptr_t start, size_t bytes) {
    if (cg_cuda_block_is_plain_memory(record)) {
        cg_page_trap_pause(&record->trap);
        uint64_t sum = cg_checksum_quick(start, bytes);
        cg_page_trap_resume(&record->trap);
        return sum;
    }
    char contents[2][SUMMED_DEVICE_BYTES];
    size_t each = cg_min(bytes, sizeof contents[0]);
    bool has_end = bytes > each;
    if (record->is_io_memory || cg_services->read_device(record->owner, start, each, contents[0]) ||
        (has_end &&
         cg_services->read_device(record->owner, start + bytes - each, each, contents[1])))
        return 0;
    return cg_checksum((uintptr_t)contents, has_end ? sizeof contents : each);
}

static uint64_t sum_of_shared(const struct race *race) {
    return sum_of(race->record, race->shared.start, race->shared.span);
}

static bool may_write(const struct cg_queued_use *work) {
    return work->deed != CG_READS || work->has_no_direction;
}

static bool is_about_sending(const struct race *race) {
    return race->part->reads && may_write(&race->work);
}

/* The host may have polled a flag, or the last bytes of a short download. */
static bool may_be_known_done(const struct race *race) {
    const struct cg_queued_use *work = &race->work;
    return cg_work_may_be_known_done(work->moment) ||
           cg_kernel_marks.latest_host_write > work->moment ||
           (work->writes_host && work->extent.span <= CG_LARGEST_POLLED);
}

static void report(const struct cg_call *call, const struct race *race, enum cg_race_doubt doubt) {
    const struct cg_queued_use *work = &race->work;
    const struct cg_block home = cg_block_at(race->shared.start);
    struct cg_finding finding = cg_finding_at(call, CG_MESSAGE_TOO_EARLY);
    finding.strength = doubt ? CG_SUSPECTED : CG_PROVEN;
    finding.race_doubt = doubt;
    finding.buffer = cg_tensor_or(race->shared.start, &home);
    bool sends = is_about_sending(race);
    finding.access = (struct cg_access){race->shared.start, race->shared.span,
                                        sends ? CG_ACCESS_READ : CG_ACCESS_WRITE};
    finding.racers[0].deed = sends ? CG_READS : CG_WRITES;
    finding.racers[1] = (struct cg_racer){.deed = work->deed, .is_kernel = work->is_kernel};
    cg_finding_relate(&finding, (struct cg_related){.role = CG_ROLE_OTHER_WORK,
                                                    .entry = work->entry,
                                                    .site = work->site,
                                                    .kernel = work->kernel});
    cg_report(&finding);
}

/* Bytes that change after the call began are proof, whatever wrote them. A receive is never proven
 * wrong: its sender may be waiting for a later word from this process. */
static void judge(const struct cg_call *call, const struct race *race) {
    const struct cg_queued_use *work = &race->work;
    bool can_be_proven = is_about_sending(race);
    bool is_gated = cg_work_is_gated(work->stream);
    uint64_t sum = can_be_proven ? sum_of_shared(race) : 0;
    bool was_pending = cg_queued_use_is_pending(work, true);
    bool has_ended = can_be_proven && cg_hold_for(work->stream, work->marker);
    uint64_t later_sum = sum ? sum_of_shared(race) : 0;
    if ((later_sum && later_sum != sum) || (was_pending && has_ended && !work->is_kernel)) {
        report(call, race, CG_RACE_IS_SURE);
    } else if (!race->is_exact) {
        return;
    } else if (was_pending ? is_gated && !has_ended : may_be_known_done(race)) {
        cg_count(CG_COUNT_UNKNOWN_ORDER);
    } else {
        report(call, race,
               work->is_kernel  ? CG_RACE_KERNEL_MAY_NOT_USE
               : !was_pending   ? CG_RACE_COPY_HAS_FINISHED
               : !can_be_proven ? CG_RACE_SENDER_MAY_WAIT
                                : CG_RACE_KERNEL_MAY_GATE);
    }
}

static bool conflicts(const struct cg_queued_use *work, const void *argument) {
    const struct cg_message_part *part = argument;
    return work->deed != CG_ALLOCATES && (part->writes || may_write(work)) &&
           cg_message_touches(part->side.extent.start, part->side.extent.span, part->has_gaps,
                              &work->extent);
}

static struct cg_extent shared_with(const struct cg_message_part *part,
                                    const struct cg_extent *other) {
    const struct cg_extent *whole = &part->side.extent;
    const struct cg_extent first = cg_extent_linear(whole->start, part->has_gaps ? 1 : whole->span);
    const struct cg_extent last = cg_extent_linear(whole->start + whole->span - 1, 1);
    return cg_extents_shared(other, cg_extents_overlap(other, &first) ? &first : &last);
}

CG_NOINLINE static void weigh(struct cg_call *call, struct race *race) {
    cg_message_find_site(call);
    const struct cg_queued_use *work = &race->work;
    race->shared = shared_with(race->part, &work->extent);
    race->is_exact = !work->is_kernel || (race->shared.span == work->extent.span &&
                                          (race->part->writes || work->deed == CG_MAY_WRITE));
    if ((!race->is_exact && !is_about_sending(race)) || cg_site_is_mpis(work->site))
        return;
    if (!cg_message_race_is_tried(race->is_exact ? CG_SAMPLE_RACE_AGAIN : CG_SAMPLE_HOLD,
                                  call->site))
        return;
    if (race->is_exact)
        cg_sample_anew(CG_SAMPLE_MARK, work->site);
    judge(call, race);
}

CG_HOT void cg_message_check_start(struct cg_call *call, const struct cg_message_part *part) {
    struct race race;
    race.part = part;
    race.record = part->side.record ? part->side.record : cg_side_pinning(&part->side);
    if (race.record && cg_queued_uses_find(race.record, conflicts, part, &race.work))
        weigh(call, &race);
}
