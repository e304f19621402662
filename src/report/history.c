#include "report/history.h"

#include <string.h>

struct cg_history cg_shared_history;
CG_THREAD_LOCAL struct cg_history *cg_this_history;

struct cg_history *cg_history_attach(void) {
    struct cg_history *history = cg_thread_storage(CG_SLOT_CALLS, sizeof *history);
    if (!history)
        return &cg_shared_history;
    history->thread = cg_this_thread->number;
    return cg_this_history = history;
}

uint64_t cg_history_total(enum cg_count count) {
    uint64_t total = cg_shared_history.counts[count];
    for (struct cg_thread *thread = cg_threads(); thread; thread = thread->next) {
        const struct cg_history *history = thread->storage[CG_SLOT_CALLS];
        total += history ? history->counts[count] : 0;
    }
    return total;
}

/* Keeps `calls` sorted, dropping the oldest when it is full. */
static size_t insert(struct cg_past_call *calls, size_t count, size_t capacity,
                     struct cg_past_call call) {
    if (!call.entry || (count == capacity && call.order < calls[0].order))
        return count;
    if (count == capacity)
        memmove(calls, calls + 1, --count * sizeof *calls);
    size_t at = count;
    for (; at && calls[at - 1].order > call.order; at--)
        calls[at] = calls[at - 1];
    calls[at] = call;
    return count + 1;
}

size_t cg_history_latest(struct cg_past_call *calls, size_t capacity) {
    size_t count = 0;
    for (struct cg_thread *thread = cg_threads(); thread; thread = thread->next) {
        const struct cg_history *history = thread->storage[CG_SLOT_CALLS];
        for (size_t i = 0; history && i < CG_HISTORY_CALLS; i++)
            count = insert(calls, count, capacity, history->calls[i]);
    }
    return count;
}

void cg_history_after_fork(void) {
    cg_shared_history = (struct cg_history){0};
    struct cg_history *own = cg_thread_storage_if_made(CG_SLOT_CALLS);
    if (own)
        *own = (struct cg_history){.thread = cg_this_thread->number};
}
