/* One rule for every freed block: it waits in a queue until the queue is full or holds more than
 * its share of bytes, and the oldest leaves first. What a busy site frees waits in a short queue of
 * its own, so that a loop's buffers stay in the processor's cache and leave the long queue to
 * others. */
#pragma once

#include "heap/chunk.h"

enum {
    CG_QUEUE_LENGTH = 256,
    CG_DEFAULT_QUARANTINE = 8 * CG_MIB /* the heap's half of quarantine_mb */
};

/* Large blocks have half of these bytes, and the others' long queues share the rest. */
extern CG_HIDDEN _Atomic size_t cg_quarantine_bytes;

/* A zeroed queue is empty. The caller serialises its use. */
struct cg_queue {
    uint32_t head, tail, round;
    size_t bytes;
    struct cg_waiting {
        uintptr_t start;
        void *record; /* a slot's, or a large block's descriptor */
        size_t bytes;
    } entries[CG_QUEUE_LENGTH + 1];
};

/* Take out what is due before the next is put in. */
void cg_queue_put(struct cg_queue *queue, struct cg_waiting freed);
/* False if none is due. The newest waits whatever its size, unless the share is 0. */
bool cg_queue_take_due(struct cg_queue *queue, size_t share_bytes, struct cg_waiting *oldest);
/* The next of an endless round over those that wait, so that a queue which has come to rest is
 * still verified. It stays in the queue. False if none waits. */
bool cg_queue_show_next(struct cg_queue *queue, struct cg_waiting *next);
