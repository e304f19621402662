/* What copies, launches and stream-ordered blocks do to which bytes. */
#include "check/race/streams.h"

#include "check/race/queued_use.h"
#include "model/declared.h"
#include "model/resolve.h"
#include "model/sample.h"
#include "model/tensor.h"
#include "model/work.h"
#include "report/summary.h"

const struct cg_stream *_Atomic cg_lone_stream;
static atomic_bool notes_all;

void cg_streams_note_all(void) {
    if (notes_all)
        return;
    notes_all = cg_order_has_streams = true;
    if (atomic_exchange(&cg_lone_stream, NULL))
        cg_order_lose_track(cg_moment_now());
}

/* A program that keeps to one stream soon stops paying. Each time that proves wrong, it takes much
 * longer to be believed. */
CG_INLINE void note_turn(const struct cg_stream *stream) {
    static const struct cg_stream *_Atomic latest;
    static _Atomic uint64_t in_a_row, patience = 4096;
    if (notes_all)
        return;
    if (stream == latest && !cg_lone_stream) {
        CG_STORE(in_a_row, in_a_row + 1);
        if (in_a_row >= patience)
            CG_STORE(cg_lone_stream, stream);
        return;
    }
    CG_STORE(latest, stream);
    CG_STORE(in_a_row, 0);
    const struct cg_stream *lone = cg_lone_stream;
    if (CG_LIKELY(!lone))
        return;
    if (cg_work_is_pending(lone, lone->latest))
        cg_count(CG_COUNT_FORGOTTEN_USES);
    /* Its copies may have waited unnoticed. */
    cg_order_lose_track(cg_moment_now());
    CG_STORE(patience, patience * 16);
    CG_STORE(cg_lone_stream, NULL);
}

/* Field by field and in place: building a use and copying it would double the cost of a call. */
CG_INLINE void begin(struct cg_queued_use *use, const struct cg_call *call, uint64_t moment,
                     enum cg_deed deed) {
    use->stream = call->stream;
    use->moment = moment;
    use->follower = NULL;
    use->deed = deed;
    use->is_kernel = use->is_in_graph = use->follows_kernel = false;
    use->may_converse = use->writes_host = use->has_no_direction = use->is_collective = false;
    use->site = call->site;
    use->entry = call->entry;
    use->kernel = NULL;
    use->marker.slot = NULL;
}

CG_INLINE void reach_to_end(struct cg_queued_use *use, uintptr_t start, uintptr_t end) {
    use->extent.start = start;
    use->extent.span = use->extent.width = use->extent.pitch = end - start;
    use->extent.has_slices = false;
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

CG_INLINE void describe_side(struct cg_queued_use *use, const struct cg_call *call, uint64_t moment,
                             const struct cg_transfer *transfer, bool writes) {
    begin(use, call, moment, writes ? CG_WRITES : CG_READS);
    use->extent = writes ? transfer->to.extent : transfer->from.extent;
    use->source = writes ? source_of(transfer) : 0;
    use->is_in_graph = transfer->form == CG_GRAPH_COPY;
    use->follows_kernel = use->is_in_graph && transfer->is_beside_kernel;
    use->writes_host = transfer->to.space && transfer->to.space != CG_SPACE_DEVICE;
}

CG_HOT void cg_streams_check_copy(const struct cg_call *call, const struct cg_transfer *transfer) {
    note_turn(call->stream);
#pragma GCC unroll 2
    for (int writes = 0; writes < 2; writes++) {
        struct cg_cuda_block *record = block_of(writes ? &transfer->to : &transfer->from);
        if (!record || cg_queued_uses_precede(record, call->stream) ||
            cg_is_plain_peer_copy(call, transfer))
            continue;
        struct cg_queued_use use;
        describe_side(&use, call, 0, transfer, writes);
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

/* For work whose bytes are known. It replaces an earlier use that did the same to them. */
CG_INLINE struct cg_queued_use *open_use(struct cg_cuda_block *record,
                                         const struct cg_stream *stream,
                                         const struct cg_extent *extent, bool writes) {
    if (!record)
        return NULL;
    return cg_queued_uses_open(record, stream, CG_USE_BY_COPY,
                               extent->start * 31 + (extent->span << 20) + writes);
}

CG_HOT void cg_streams_note_copy(const struct cg_call *call, const struct cg_transfer *transfer,
                                 uint64_t moment) {
    struct cg_cuda_block *records[] = {block_of(&transfer->from), block_of(&transfer->to)};
    bool has_ended = may_have_ended(transfer, records[1], records[0]);
    if (transfer->to.space == CG_SPACE_MANAGED) /* the host may poll it */
        cg_order_host_may_know(moment + 1);
    else if (transfer->form == CG_PLAIN_COPY && (has_ended || cg_side_is_on_host(&transfer->from)))
        cg_order_host_may_know(moment); /* it may have waited for its stream */
    if (cg_is_plain_peer_copy(call, transfer)) {
        cg_order_lose_track(moment);
        return;
    }
    if (has_ended)
        return;
    if (transfer->has_read_source && records[0]) {
        cg_order_host_may_know(moment + 1); /* it may have waited, to read in place */
        records[0] = NULL;
    }
    const struct cg_marker marker =
        transfer->form == CG_ASYNC_COPY ? sampled_marker(call) : (struct cg_marker){0};
#pragma GCC unroll 2
    for (int writes = 0; writes < 2; writes++) {
        const struct cg_extent *extent = writes ? &transfer->to.extent : &transfer->from.extent;
        struct cg_queued_use *use = open_use(records[writes], call->stream, extent, writes);
        if (!use)
            continue;
        describe_side(use, call, moment, transfer, writes);
        use->marker = marker;
        cg_queued_uses_close(use);
    }
}

/* Its slabs are full of what stale words in a struct point to. */
static bool has_known_pool(void) {
    bool has_pool = false;
    for (size_t pool = 0; pool < CG_KNOWN_POOLS; pool++)
        has_pool |= cg_run.has_pool[pool];
    return has_pool;
}

/* A walk over a launch's pointers, and its records, which are in the same order. */
struct argument {
    size_t next_record;
    uintptr_t end; /* of the buffer that the latest pointer lay in */
};

/* A framework passes tensors in small structs, where a stale word is seldom a live one's start. */
CG_NOINLINE static bool is_tensor(const struct cg_arguments *arguments, size_t index,
                                  struct argument *argument) {
    uintptr_t pointer = arguments->pointers[index];
    struct cg_tensor tensor;
    if (arguments->in_large_struct >> index & 1 || pointer == argument->end ||
        !cg_tensor_find(pointer, &tensor) || tensor.block.is_freed ||
        !cg_block_holds(&tensor.block, pointer))
        return false;
    bool is_new = argument->end != cg_block_end(&tensor.block);
    argument->end = cg_block_end(&tensor.block);
    return is_new && (arguments->whole_arguments >> index & 1 || pointer == tensor.block.start);
}

/* The block of that pointer, if the kernel is likely to use it from there to `argument->end`. */
CG_INLINE struct cg_cuda_block *block_of_argument(const struct cg_launch *launch, size_t index,
                                                  struct argument *argument) {
    const struct cg_arguments *arguments = &launch->arguments;
    uintptr_t pointer = arguments->pointers[index];
    size_t *next = &argument->next_record;
    bool may_end_range = false;
    if (*next < launch->record_count && cg_block_holds(&launch->records[*next]->block, pointer)) {
        ++*next;
    } else if (!*next || !cg_block_holds(&launch->records[*next - 1]->block, pointer)) {
        *next +=
            *next < launch->record_count && cg_cuda_block_at(pointer) == launch->records[*next];
        return NULL;
    } else {
        may_end_range = pointer > arguments->pointers[index - 1];
    }
    struct cg_cuda_block *record = launch->records[*next - 1];
    if (CG_UNLIKELY(cg_tensors_any()) && is_tensor(arguments, index, argument))
        return record;
    bool is_member = !(arguments->whole_arguments >> index & 1);
    if (may_end_range ||
        (is_member && (arguments->in_large_struct >> index & 1 || has_known_pool())))
        return NULL;
    argument->end = cg_block_end(&record->block);
    return record;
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
CG_INLINE bool may_write(const struct cg_arguments *arguments, size_t index) {
    return (arguments->has_direction & ~arguments->reads_only) >> index & 1;
}

CG_INLINE void describe_argument(struct cg_queued_use *use, const struct cg_call *call,
                                 uint64_t moment, const struct cg_launch *launch, size_t index,
                                 uintptr_t end) {
    const struct cg_arguments *arguments = &launch->arguments;
    uintptr_t pointer = arguments->pointers[index];
    struct cg_block declared;
    bool is_declared = CG_UNLIKELY(cg_declared_any()) && cg_declared_find(pointer, &declared) &&
                       cg_block_holds(&declared, pointer);
    begin(use, call, moment, may_write(arguments, index) ? CG_MAY_WRITE : CG_READS);
    reach_to_end(use, pointer, is_declared ? cg_block_end(&declared) : end);
    use->is_kernel = true;
    use->has_no_direction = !(arguments->has_direction >> index & 1);
    use->kernel = launch->kernel;
    use->may_converse =
        arguments->is_volatile || (launch->reaches_host && is_given_pinned_memory(launch));
}

/* A graph has no threads, and lists only some of its kernels' arguments. */
CG_HOT void cg_streams_check_launch(const struct cg_call *call, const struct cg_launch *launch) {
    note_turn(call->stream);
    bool is_due = false;
    for (size_t i = 0; launch->threads && !is_due && i < launch->record_count; i++)
        is_due = !cg_queued_uses_precede(launch->records[i], call->stream);
    struct argument argument = {0};
    for (size_t i = 0; is_due && i < launch->arguments.pointer_count; i++) {
        struct cg_cuda_block *record = block_of_argument(launch, i, &argument);
        if (!record || cg_queued_uses_precede(record, call->stream))
            continue;
        struct cg_queued_use use;
        describe_argument(&use, call, 0, launch, i, argument.end);
        cg_queued_uses_check(call, record, &use);
    }
}

CG_HOT void cg_streams_note_launch(const struct cg_call *call, const struct cg_launch *launch,
                                   uint64_t moment) {
    if (!launch->threads || !launch->record_count)
        return;
    const struct cg_marker marker = sampled_marker(call);
    struct argument argument = {0};
    for (size_t i = 0; i < launch->arguments.pointer_count; i++) {
        struct cg_cuda_block *record = block_of_argument(launch, i, &argument);
        struct cg_queued_use *use =
            record ? cg_queued_uses_open(record, call->stream, CG_USE_BY_KERNEL,
                                         launch->arguments.pointers[i] * 31 +
                                             may_write(&launch->arguments, i))
                   : NULL;
        if (!use)
            continue;
        describe_argument(use, call, moment, launch, i, argument.end);
        use->marker = marker;
        cg_queued_uses_close(use);
    }
}

static void describe_part(struct cg_queued_use *use, const struct cg_call *call, uint64_t moment,
                          const struct cg_message_part *part) {
    begin(use, call, moment, part->writes ? CG_WRITES : CG_READS);
    use->extent = part->side.extent;
    use->source = cg_moment_now(); /* like no other write's */
    use->is_collective = true;
    use->writes_host = part->writes && part->side.space != CG_SPACE_DEVICE;
}

void cg_streams_check_collective(const struct cg_call *call, const struct cg_message_part *part) {
    struct cg_cuda_block *record = block_of(&part->side);
    if (!record || cg_queued_uses_precede(record, call->stream))
        return;
    struct cg_queued_use use;
    describe_part(&use, call, 0, part);
    cg_queued_uses_check(call, record, &use);
}

void cg_streams_note_collective(const struct cg_call *call, const struct cg_message_part *part,
                                uint64_t moment) {
    struct cg_queued_use *use =
        open_use(block_of(&part->side), call->stream, &part->side.extent, part->writes);
    if (!use)
        return;
    describe_part(use, call, moment, part);
    cg_queued_uses_close(use);
}

void cg_streams_note_allocation(const struct cg_call *call, struct cg_cuda_block *record) {
    if (!call->stream)
        return;
    uint64_t moment = cg_order_queued_instant(call->stream);
    if (!cg_streams_may_race(call))
        return;
    note_turn(call->stream);
    struct cg_queued_use *use = cg_queued_uses_open(record, call->stream, CG_USE_BY_ALLOCATION, 0);
    if (!use)
        return;
    begin(use, call, moment, CG_ALLOCATES);
    reach_to_end(use, record->block.start, cg_block_end(&record->block));
    cg_queued_uses_close(use);
}

void cg_streams_check_release(const struct cg_call *call, struct cg_cuda_block *record) {
    if (cg_streams_may_race(call)) {
        struct cg_queued_use use;
        note_turn(call->stream);
        begin(&use, call, 0, CG_FREES);
        reach_to_end(&use, record->block.start, cg_block_end(&record->block));
        cg_queued_uses_check(call, record, &use);
    }
    if (call->stream)
        cg_order_queued_instant(call->stream);
    cg_queued_uses_drop(record);
}
