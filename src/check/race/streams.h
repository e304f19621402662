/* Races between streams: queued work that touches the same bytes in no order. Work is checked
 * before its call, and noted after it. */
#pragma once

#include "model/launch.h"
#include "model/message.h"
#include "model/order.h"

/* One that has long been the only one in use. */
extern CG_HIDDEN const struct cg_stream *_Atomic cg_lone_stream;

/* If not, no copy or launch need be checked or noted. */
static inline bool cg_streams_may_race(const struct cg_call *call) {
    return cg_order_has_streams && call->stream && call->stream != cg_lone_stream;
}

/* MPI can race with a single stream, so from now on all work is noted. */
void cg_streams_note_all(void);

void cg_streams_check_copy(const struct cg_call *call, const struct cg_transfer *transfer);
void cg_streams_note_copy(const struct cg_call *call, const struct cg_transfer *transfer,
                          uint64_t moment);
void cg_streams_check_launch(const struct cg_call *call, const struct cg_launch *launch);
void cg_streams_note_launch(const struct cg_call *call, const struct cg_launch *launch,
                            uint64_t moment);
void cg_streams_check_collective(const struct cg_call *call, const struct cg_message_part *part);
void cg_streams_note_collective(const struct cg_call *call, const struct cg_message_part *part,
                                uint64_t moment);

/* These two take any block. Only a call that has a stream is ordered in it. */
void cg_streams_note_allocation(const struct cg_call *call, struct cg_cuda_block *record);
void cg_streams_check_release(const struct cg_call *call, struct cg_cuda_block *record);

/* Such a copy is ordered against all work on both devices. */
static inline bool cg_is_plain_peer_copy(const struct cg_call *call,
                                         const struct cg_transfer *transfer) {
    const struct cg_cuda_block *to = transfer->to.record;
    const struct cg_cuda_block *from = transfer->from.record;
    void *context = (void *)call->stream->context->node.key;
    return transfer->form == CG_PLAIN_COPY && transfer->to.space == CG_SPACE_DEVICE &&
           transfer->from.space == CG_SPACE_DEVICE &&
           ((to && to->owner != context) || (from && from->owner != context));
}
