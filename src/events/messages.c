#include "check/race/messages.h"
#include "base/options.h"
#include "check/access/tensor.h"
#include "check/access/transfer.h"
#include "check/access/unwritten.h"
#include "check/guards/sweep.h"
#include "check/leak/leak.h"
#include "check/race/streams.h"
#include "events/events.h"
#include "heap/heap.h"
#include "model/message.h"

void cg_event_mpi_is_used(void) {
    cg_streams_note_all();
}

/* A part that is out of bounds is dropped from the message, and so from later checks. */
CG_HOT void cg_event_will_pass(const struct cg_call *call, struct cg_message *message) {
    size_t kept = 0;
    cg_count(CG_COUNT_MESSAGES);
    for (size_t i = 0; i < message->part_count; i++) {
        struct cg_message_part *part = &message->parts[i];
        struct cg_side *side = &part->side;
        cg_leaks_used(side->extent.start);
        if (CG_UNLIKELY(cg_options.strict) && part->writes)
            cg_unwritten_excuse(side->extent.start);
        if (CG_UNLIKELY(part->scattered_bytes) && cg_transfer_is_scattered(part))
            continue;
        if ((CG_UNLIKELY(cg_tensors_any()) && !cg_tensors_admit_part(call, part)) ||
            !cg_transfer_admit_part(call, part))
            continue;
        if (side->space != CG_SPACE_DEVICE && !side->has_whole_guards)
            cg_sweep_side(call, side);
        if (CG_UNLIKELY(kept != i))
            message->parts[kept] = *part;
        kept++;
    }
    message->part_count = kept;
}

CG_HOT void cg_event_will_start_message(const struct cg_call *call,
                                        const struct cg_message *message, bool is_blocking) {
    for (size_t i = 0; i < message->part_count; i++)
        cg_message_check_start(call, &message->parts[i], is_blocking);
}

CG_HOT void cg_event_request_made(const struct cg_call *call, const struct cg_message *message,
                                  uintptr_t request) {
    for (size_t i = 0; i < message->part_count; i++) {
        const struct cg_message_part *part = &message->parts[i];
        if (part->side.heap_block)
            cg_heap_mark(part->side.heap_block);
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
