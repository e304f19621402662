/* What copies, launches and stream-ordered blocks do to which bytes. */
#include "check/race/streams.h"

#include "check/race/queued_use.h"
#include "model/declared.h"
#include "model/resolve.h"
#include "model/sample.h"
#include "model/work.h"
#include "report/summary.h"

CG_INLINE struct cg_queued_use use_by(const struct cg_call *call, uint64_t moment,
                                      enum cg_deed deed, struct cg_extent extent) {
    return (struct cg_queued_use){.stream = call->stream,
                                  .moment = moment,
                                  .deed = deed,
                                  .site = call->site,
                                  .entry = call->entry,
                                  .extent = extent};
}

/* Behind a gate, a marker might fill the stream's queue. */
CG_INLINE struct cg_marker sampled_marker(const struct cg_call *call) {
    return cg_sample(CG_SAMPLE_MARK, call->site, 0) && !cg_work_is_gated(call->stream)
               ? cg_services->mark(call)
               : (struct cg_marker){0};
}

/* NULL for pageable memory, which the driver mostly copies during the call. */
CG_INLINE struct cg_cuda_block *block_of(const struct cg_side *side) {
    return side->record ? side->record : side->extent.span ? cg_side_pinning(side) : NULL;
}

/* A pitched copy moves each row by its own distance, unless the pitches are equal. */
CG_INLINE uintptr_t source_of(const struct cg_transfer *transfer) {
    const struct cg_extent *to = &transfer->to.extent;
    const struct cg_extent *from = &transfer->from.extent;
    if (!transfer->from.claim)
        return from->start;
    if (from->pitch == to->pitch || !to->pitch)
        return from->start - to->start;
    uintptr_t row = to->start / to->pitch;
    return from->start - row * from->pitch - to->start % to->pitch;
}

CG_INLINE struct cg_queued_use use_of_side(const struct cg_call *call, uint64_t moment,
                                           const struct cg_transfer *transfer, bool writes) {
    struct cg_queued_use use = use_by(call, moment, writes ? CG_WRITES : CG_READS,
                                      writes ? transfer->to.extent : transfer->from.extent);
    use.source = writes ? source_of(transfer) : 0;
    use.is_in_graph = transfer->form == CG_GRAPH_COPY;
    use.follows_kernel = use.is_in_graph && transfer->is_beside_kernel;
    use.writes_host =
        transfer->to.space > CG_SPACE_UNKNOWN && transfer->to.space != CG_SPACE_DEVICE;
    return use;
}

/* Such a copy is ordered against all work on both devices. */
static bool is_plain_peer_copy(const struct cg_call *call, const struct cg_transfer *transfer) {
    const struct cg_cuda_block *to = transfer->to.record;
    const struct cg_cuda_block *from = transfer->from.record;
    void *context = (void *)call->stream->context->node.key;
    return transfer->form == CG_PLAIN_COPY && transfer->to.space == CG_SPACE_DEVICE &&
           transfer->from.space == CG_SPACE_DEVICE &&
           ((to && to->owner != context) || (from && from->owner != context));
}

CG_HOT void cg_streams_check_copy(const struct cg_call *call, const struct cg_transfer *transfer) {
    for (int writes = 0; writes < 2; writes++) {
        struct cg_cuda_block *record = block_of(writes ? &transfer->to : &transfer->from);
        if (!record || cg_queued_uses_precede(record, call->stream) ||
            is_plain_peer_copy(call, transfer))
            continue;
        const struct cg_queued_use use = use_of_side(call, 0, transfer, writes);
        cg_queued_uses_check(call, record, &use);
    }
}

/* A plain call surely returns early only if it stays on the device, or stages pageable memory. */
CG_INLINE bool may_have_ended(const struct cg_transfer *transfer, bool has_to, bool has_from) {
    enum cg_space to = transfer->to.space;
    enum cg_space from = transfer->from.space;
    if (transfer->form == CG_PLAIN_COPY)
        return (to && to != CG_SPACE_DEVICE) ||
               (from != CG_SPACE_DEVICE &&
                (has_from || from == CG_SPACE_PINNED || from == CG_SPACE_MANAGED));
    if (cg_side_is_on_host(&transfer->to))
        return !has_to || cg_side_is_on_host(&transfer->from);
    return to == CG_SPACE_MANAGED && !has_from && cg_side_is_on_host(&transfer->from);
}

CG_HOT void cg_streams_note_copy(const struct cg_call *call, const struct cg_transfer *transfer,
                                 uint64_t moment) {
    struct cg_cuda_block *records[] = {block_of(&transfer->from), block_of(&transfer->to)};
    bool has_ended = may_have_ended(transfer, records[1], records[0]);
    if (transfer->to.space == CG_SPACE_MANAGED) /* the host may poll it */
        cg_order_host_may_know(moment + 1);
    else if (transfer->form == CG_PLAIN_COPY && (has_ended || cg_side_is_on_host(&transfer->from)))
        cg_order_host_may_know(moment); /* it may have waited for its stream */
    if (is_plain_peer_copy(call, transfer)) {
        cg_order_lose_track(moment);
        return;
    }
    if (has_ended)
        return;
    const struct cg_marker marker =
        transfer->form == CG_ASYNC_COPY ? sampled_marker(call) : (struct cg_marker){0};
    for (int writes = 0; writes < 2; writes++) {
        if (!records[writes])
            continue;
        struct cg_queued_use use = use_of_side(call, moment, transfer, writes);
        use.marker = marker;
        cg_queued_uses_add(records[writes], &use);
    }
}

/* Its slabs are full of what stale words in a struct point to. */
static bool has_known_pool(void) {
    bool has_pool = false;
    for (size_t pool = 0; pool < CG_KNOWN_POOLS; pool++)
        has_pool |= cg_run.has_pool[pool];
    return has_pool;
}

/* The block of that pointer, if the kernel is likely to use it from there on. `next` walks the
 * launch's records, which are in the order of its pointers. */
CG_INLINE struct cg_cuda_block *block_of_argument(const struct cg_launch *launch, size_t index,
                                                  size_t *next) {
    const struct cg_arguments *arguments = &launch->arguments;
    uintptr_t pointer = arguments->pointers[index];
    if (*next < launch->record_count && cg_block_holds(&launch->records[*next]->block, pointer)) {
        ++*next;
    } else if (!*next || !cg_block_holds(&launch->records[*next - 1]->block, pointer)) {
        *next +=
            *next < launch->record_count && cg_cuda_block_at(pointer) == launch->records[*next];
        return NULL;
    } else if (pointer > arguments->pointers[index - 1]) {
        return NULL; /* it may be the end of a range */
    }
    bool is_member = !(arguments->whole_arguments >> index & 1);
    return is_member && (arguments->in_large_struct >> index & 1 || has_known_pool())
               ? NULL
               : launch->records[*next - 1];
}

CG_NOINLINE static bool is_given_pinned_memory(const struct cg_launch *launch) {
    bool has_managed = false;
    for (size_t i = 0; i < launch->record_count; i++) {
        if (launch->records[i]->block.space == CG_SPACE_PINNED)
            return true;
        has_managed |= launch->records[i]->block.space == CG_SPACE_MANAGED;
    }
    return !has_managed || launch->arguments.reaches_host;
}

/* A pointer of unknown direction is only taken to be read. */
CG_INLINE struct cg_queued_use use_of_argument(const struct cg_call *call, uint64_t moment,
                                               const struct cg_launch *launch, size_t index,
                                               const struct cg_cuda_block *record) {
    const struct cg_arguments *arguments = &launch->arguments;
    uintptr_t pointer = arguments->pointers[index];
    size_t bytes = cg_block_end(&record->block) - pointer;
    struct cg_block declared;
    if (CG_UNLIKELY(cg_declared_any()) && cg_declared_find(pointer, &declared) &&
        cg_block_holds(&declared, pointer))
        bytes = cg_block_end(&declared) - pointer;
    bool may_write = (arguments->has_direction & ~arguments->reads_only) >> index & 1;
    struct cg_queued_use use =
        use_by(call, moment, may_write ? CG_MAY_WRITE : CG_READS, cg_extent_linear(pointer, bytes));
    use.is_kernel = true;
    use.kernel = launch->kernel;
    use.may_converse =
        arguments->is_volatile || (launch->reaches_host && is_given_pinned_memory(launch));
    return use;
}

/* A graph has no threads, and lists only some of its kernels' arguments. */
CG_HOT void cg_streams_check_launch(const struct cg_call *call, const struct cg_launch *launch) {
    for (size_t i = 0, next = 0; launch->threads && i < launch->arguments.pointer_count; i++) {
        struct cg_cuda_block *record = block_of_argument(launch, i, &next);
        if (!record || cg_queued_uses_precede(record, call->stream))
            continue;
        const struct cg_queued_use use = use_of_argument(call, 0, launch, i, record);
        cg_queued_uses_check(call, record, &use);
    }
}

CG_HOT void cg_streams_note_launch(const struct cg_call *call, const struct cg_launch *launch,
                                   uint64_t moment) {
    if (!launch->threads || !launch->record_count)
        return;
    const struct cg_marker marker = sampled_marker(call);
    for (size_t i = 0, next = 0; i < launch->arguments.pointer_count; i++) {
        struct cg_cuda_block *record = block_of_argument(launch, i, &next);
        if (!record)
            continue;
        struct cg_queued_use use = use_of_argument(call, moment, launch, i, record);
        use.marker = marker;
        cg_queued_uses_add(record, &use);
    }
}

static struct cg_extent whole(const struct cg_cuda_block *record) {
    return cg_extent_linear(record->block.start, record->block.size);
}

void cg_streams_note_allocation(const struct cg_call *call, struct cg_cuda_block *record) {
    if (!cg_streams_may_race(call))
        return;
    const struct cg_queued_use use =
        use_by(call, cg_order_queued_instant(call->stream), CG_ALLOCATES, whole(record));
    cg_queued_uses_add(record, &use);
}

void cg_streams_check_release(const struct cg_call *call, struct cg_cuda_block *record) {
    if (cg_streams_may_race(call)) {
        const struct cg_queued_use use = use_by(call, 0, CG_FREES, whole(record));
        cg_queued_uses_check(call, record, &use);
        cg_order_queued_instant(call->stream);
    }
    cg_queued_uses_drop(record);
}
