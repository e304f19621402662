#include "heap/quarantine.h"

_Atomic size_t cg_quarantine_bytes = CG_DEFAULT_QUARANTINE;

static uint32_t length_of(const struct cg_queue *queue) {
    return (queue->tail + CG_QUEUE_LENGTH + 1 - queue->head) % (CG_QUEUE_LENGTH + 1);
}

void cg_queue_put(struct cg_queue *queue, struct cg_waiting freed) {
    if (length_of(queue) == CG_QUEUE_LENGTH)
        return; /* a fork or a signal cut its last user short: the block is lost */
    queue->entries[queue->tail] = freed;
    queue->bytes += freed.bytes;
    atomic_signal_fence(memory_order_release);
    queue->tail = (queue->tail + 1) % (CG_QUEUE_LENGTH + 1);
}

bool cg_queue_take_due(struct cg_queue *queue, size_t share_bytes, struct cg_waiting *oldest) {
    uint32_t length = length_of(queue);
    if (length < CG_QUEUE_LENGTH &&
        (length <= (share_bytes ? 1 : 0) || queue->bytes <= share_bytes))
        return false;
    *oldest = queue->entries[queue->head];
    queue->head = (queue->head + 1) % (CG_QUEUE_LENGTH + 1);
    atomic_signal_fence(memory_order_release);
    queue->bytes -= oldest->bytes;
    return true;
}

bool cg_queue_show_next(struct cg_queue *queue, struct cg_waiting *next) {
    uint32_t length = length_of(queue);
    if (length)
        *next = queue->entries[(queue->head + queue->round++ % length) % (CG_QUEUE_LENGTH + 1)];
    return length;
}
