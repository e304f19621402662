#include "check/race/messages.h"
#include "base/options.h"
#include "check/access/spill.h"
#include "check/access/transfer.h"
#include "check/access/unwritten.h"
#include "check/leak/leak.h"
#include "check/race/streams.h"
#include "events/events.h"
#include "heap/heap.h"
#include "heap/room.h"
#include "model/declared.h"
#include "model/message.h"

void cg_event_mpi_is_used(void) {
    cg_streams_note_all();
}

/* The usual cases: within a live block of the heap's or of CUDA's. */
CG_INLINE bool fits_quickly(struct cg_side *side) {
    uintptr_t start = side->extent.start;
    const struct cg_span *span = cg_span_at(start);
    if (span) {
        side->space = CG_SPACE_HEAP;
        return side->extent.span <= cg_heap_room(span, start);
    }
    struct cg_cuda_block *record = cg_cuda_block_at(start);
    if (!record || record->state != CG_CUDA_LIVE || !cg_block_holds(&record->block, start) ||
        side->extent.span > cg_block_end(&record->block) - start)
        return false;
    side->space = record->block.space;
    side->record = record;
    return true;
}

CG_NOINLINE static bool admit(struct cg_call *call, struct cg_message_part *part) {
    cg_message_find_site(call);
    return !(part->scattered_bytes && cg_transfer_is_scattered(part)) && cg_spill_admit(call, part);
}

CG_HOT void cg_event_will_pass(struct cg_call *call, struct cg_message *message, bool starts_now) {
    bool has_inner_bounds = cg_tensors_any() || cg_declared_any();
    cg_count(CG_COUNT_MESSAGES);
    for (size_t i = 0; i < message->part_count; i++) {
        struct cg_message_part *part = &message->parts[i];
        cg_side_unlocate(&part->side);
        cg_leaks_used(part->side.extent.start);
        if (CG_UNLIKELY(cg_options.strict) && part->writes)
            cg_unwritten_excuse(part->side.extent.start);
        if (CG_UNLIKELY(has_inner_bounds || !fits_quickly(&part->side)) && !admit(call, part))
            message->parts[i--] = message->parts[--message->part_count];
        else if (starts_now && (part->side.record || cg_registered_any()))
            cg_message_check_start(call, part);
    }
}

void cg_event_messages_arrived(void) {
    if (CG_UNLIKELY(cg_spill_count))
        cg_spills_check();
}

CG_HOT void cg_event_request_made(const struct cg_call *call, const struct cg_message *message,
                                  uintptr_t request) {
    for (size_t i = 0; i < message->part_count; i++) {
        const struct cg_message_part *part = &message->parts[i];
        if (part->side.space == CG_SPACE_HEAP)
            cg_heap_mark(part->side.extent.start);
        cg_request_add(call, part, request);
    }
}

void cg_event_will_queue_collective(const struct cg_call *call, const struct cg_message *message) {
    for (size_t i = 0; i < message->part_count; i++) {
        const struct cg_message_part *part = &message->parts[i];
        if (cg_streams_may_race(call))
            cg_streams_check_collective(call, part);
        if (cg_requests_any())
            cg_busy_check_side(call, &part->side, part->writes);
    }
}

void cg_event_collective_queued(const struct cg_call *call, const struct cg_message *message,
                                uint64_t moment) {
    for (size_t i = 0; cg_streams_may_race(call) && i < message->part_count; i++)
        cg_streams_note_collective(call, &message->parts[i], moment);
}
