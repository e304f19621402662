/* How strong the evidence is for two uses with no path between them. */
#include "check/race/queued_use.h"
#include "model/sample.h"
#include "model/tensor.h"
#include "model/work.h"
#include "os/os.h"
#include "report/report.h"
#include "report/suppress/suppress.h"

enum {
    STREAMS_ASKED = 64,
    GRACE_US = 200,
    KNOWN_PAIR_BITS = 10
};

/* By polling, or through a wait that cuguard could not attribute. */
static bool host_may_have_seen_end(const struct cg_queued_use *use) {
    if (use->writes_host || cg_work_may_be_known_done(use->moment))
        return true;
    size_t asked = 0;
    for (struct cg_stream *stream = NULL;
         (stream = cg_work_next_unfinished(CG_WORK_HOST_WRITE, stream));) {
        uint64_t write = stream->work.latest[CG_WORK_HOST_WRITE].call.moment;
        if (write >= use->moment &&
            (++asked > STREAMS_ASKED ||
             cg_order_precedes(use->stream, use->moment, stream, write) != CG_UNORDERED))
            return true;
    }
    return false;
}

/* A kernel that the earlier work waits for cannot be waiting for that work. */
static bool is_behind_kernel(const struct cg_queued_use *use, const struct cg_queued_use *earlier) {
    size_t asked = 0;
    for (struct cg_stream *stream = NULL;
         !use->follows_kernel && (stream = cg_work_next_unfinished(CG_WORK_KERNEL, stream));) {
        uint64_t oldest = cg_max(stream->work.first_kernel, stream->done_before);
        uint64_t newest = stream->work.latest[CG_WORK_KERNEL].call.moment;
        if (++asked > STREAMS_ASKED ||
            (cg_order_precedes(stream, oldest, use->stream, CG_NEW_WORK) != CG_UNORDERED &&
             (newest > earlier->moment ||
              cg_order_precedes(stream, newest, earlier->stream, earlier->moment) != CG_PRECEDES)))
            return true;
    }
    return use->follows_kernel;
}

static bool looks_pending(const struct cg_queued_use *use) {
    if (use->marker.slot)
        return !cg_marker_has_landed(use->marker);
    return cg_order_is_last_work(use->stream, use->moment) && cg_services->is_busy(use->stream);
}

/* A download's bytes arrive a little before its end shows, and long before that of its graph. */
bool cg_queued_use_is_pending(const struct cg_queued_use *use, bool may_be_seen) {
    if ((use->is_in_graph && may_be_seen) || !looks_pending(use))
        return false;
    if (!use->writes_host)
        return true;
    cg_sleep_us(GRACE_US);
    return looks_pending(use);
}

static struct cg_racer racer_of(struct cg_finding *finding, const struct cg_queued_use *use,
                                enum cg_role role) {
    const struct cg_stream *stream = use->stream;
    struct cg_racer racer = {use->deed, use->is_kernel, CG_CREATED_STREAM};
    if (stream == &stream->context->legacy)
        racer.stream = CG_DEFAULT_STREAM;
    else if (stream->thread)
        racer.stream = CG_PER_THREAD_STREAM;
    else if (stream->created)
        cg_finding_relate(
            finding,
            (struct cg_related){.role = role, .entry = "cuStreamCreate", .site = stream->created});
    return racer;
}

static void report(const struct cg_call *call, const struct cg_cuda_block *record,
                   const struct cg_queued_use *earlier, const struct cg_queued_use *later,
                   enum cg_race_doubt doubt) {
    struct cg_finding finding = cg_finding_at(call, CG_STREAM_RACE);
    const struct cg_extent shared = cg_extents_shared(&earlier->extent, &later->extent);
    finding.strength = doubt ? CG_SUSPECTED : CG_PROVEN;
    finding.race_doubt = doubt;
    struct cg_tensor tensor;
    bool is_tensor = cg_tensor_find(shared.start, &tensor) && !tensor.block.is_freed;
    finding.buffer = is_tensor ? tensor.block : record->block;
    finding.is_recycled = is_tensor && tensor.born > earlier->moment;
    finding.access = (struct cg_access){shared.start, shared.span,
                                        later->deed == CG_READS ? CG_ACCESS_READ : CG_ACCESS_WRITE};
    cg_finding_relate(&finding, (struct cg_related){.role = CG_ROLE_OTHER_WORK,
                                                    .entry = earlier->entry,
                                                    .site = earlier->site,
                                                    .kernel = earlier->kernel});
    if (call->origin && call->origin->site)
        cg_finding_relate(&finding, *call->origin);
    finding.racers[0] = racer_of(&finding, later, CG_ROLE_STREAM);
    finding.racers[1] = racer_of(&finding, earlier, CG_ROLE_OTHER_STREAM);
    cg_report(&finding);
}

void cg_stream_race_judge(const struct cg_call *call, const struct cg_cuda_block *record,
                          const struct cg_queued_use *earlier, const struct cg_queued_use *later) {
    /* A pair of sites gives one suspicion; after that, only proof is news. */
    static _Atomic uint64_t suspected[1 << KNOWN_PAIR_BITS];
    uint64_t pair = (uint64_t)earlier->site << 32 | later->site;
    _Atomic uint64_t *known = &suspected[cg_hash_bits(pair, KNOWN_PAIR_BITS)];
    bool has_kernel = earlier->is_kernel || later->is_kernel;
    if (*known == pair && (has_kernel || !cg_sample(CG_SAMPLE_RACE_AGAIN, later->site, 0)))
        return;
    if (cg_work_is_gated(later->stream)) {
        cg_count(CG_COUNT_UNKNOWN_ORDER);
        return;
    }
    if (*known == pair || cg_sample(CG_SAMPLE_RACE_AGAIN, later->site, 0))
        cg_sample_anew(CG_SAMPLE_MARK, earlier->site);
    bool may_be_seen = host_may_have_seen_end(earlier);
    bool is_shown = cg_queued_use_is_pending(earlier, may_be_seen);
    if (cg_order_is_complete(earlier->stream, earlier->moment))
        return; /* another thread has just seen to that */
    if (!is_shown && may_be_seen) {
        cg_count(CG_COUNT_UNKNOWN_ORDER);
        return;
    }
    enum cg_race_doubt doubt = has_kernel                         ? CG_RACE_KERNEL_MAY_WRITE
                               : !is_shown                        ? CG_RACE_COPY_HAS_FINISHED
                               : is_behind_kernel(later, earlier) ? CG_RACE_KERNEL_MAY_GATE
                                                                  : CG_RACE_IS_SURE;
    if (doubt && !cg_is_ignoring())
        CG_STORE(*known, pair);
    report(call, record, earlier, later, doubt);
}
