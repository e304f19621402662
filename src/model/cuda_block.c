#include "model/cuda_block.h"

#include "base/arena.h"
#include "model/range_index.h"
#include "os/os.h"

enum {
    REMEMBERED_BLOCKS = 4096,
    RETRY_US = 10
};

struct list {
    struct cg_cuda_block *oldest, *newest;
    _Atomic size_t blocks, reserved_bytes, wasted_bytes;
};

static struct table {
    /* Every call reads these, so nothing that changes shares their cache line. */
    _Alignas(64) struct cg_range_index allocated, registered;
    _Alignas(64) struct list lists[CG_CUDA_STATE_COUNT];
    struct cg_cuda_block *round;
    struct cg_recycler recycler;
} table;

static struct cg_lock lock;
struct cg_cuda_span cg_cuda_span = {UINTPTR_MAX, 0};

static struct cg_range_index *index_of(const struct cg_cuda_block *record) {
    return record->kind == CG_CUDA_REGISTERED ? &table.registered : &table.allocated;
}

static void count(struct list *list, const struct cg_cuda_block *record, int sign) {
    CG_STORE(list->blocks, list->blocks + sign);
    CG_STORE(list->reserved_bytes, list->reserved_bytes + sign * record->reserved_bytes);
    CG_STORE(list->wasted_bytes, list->wasted_bytes + sign * record->wasted_bytes);
}

static void append(struct cg_cuda_block *record, enum cg_cuda_state state) {
    struct list *list = &table.lists[state];
    record->block.is_freed = state != CG_CUDA_LIVE;
    record->state = record->list = state;
    record->next = NULL;
    record->previous = list->newest;
    *(list->newest ? &list->newest->next : &list->oldest) = record;
    list->newest = record;
    count(list, record, 1);
}

static void detach(struct cg_cuda_block *record) {
    struct list *list = &table.lists[record->list];
    if (table.round == record)
        table.round = record->next;
    *(record->previous ? &record->previous->next : &list->oldest) = record->next;
    *(record->next ? &record->next->previous : &list->newest) = record->previous;
    count(list, record, -1);
}

atomic_bool cg_has_had_registration;

CG_HOT struct cg_cuda_block *cg_cuda_block_at(uintptr_t address) {
    return cg_range_index_find(&table.allocated, address);
}

struct cg_cuda_block *cg_registered_block_in(uintptr_t start, size_t bytes) {
    return cg_range_index_first(&table.registered, start, bytes);
}

static void unindex_locked(struct cg_cuda_block *record) {
    if (!record->is_replaced)
        cg_range_index_set(index_of(record), record->base, record->reserved_bytes, NULL);
    record->is_replaced = true;
}

static void forget_locked(struct cg_cuda_block *record) {
    unindex_locked(record);
    detach(record);
    record->state = CG_CUDA_GONE;
    record->reserved_bytes = 0;
    cg_recycler_give(&table.recycler, record);
}

/* A pin may last for a read of the GPU or for a report, so the lock is let go meanwhile. */
static void claim_locked(struct cg_cuda_block *record) {
    record->state = CG_CUDA_CLAIMED;
    while (record->pins) {
        cg_unlock(&lock);
        cg_sleep_us(RETRY_US);
        cg_lock(&lock);
    }
}

struct cg_cuda_block *cg_cuda_block_add(const struct cg_cuda_block *model) {
    if (model->kind == CG_CUDA_REGISTERED)
        cg_has_had_registration = true;
    struct cg_range_index *index = index_of(model);
    cg_lock(&lock);
    for (struct cg_cuda_block *old;
         (old = cg_range_index_first(index, model->base, model->reserved_bytes));) {
        unindex_locked(old);
        if (old->state == CG_CUDA_CLAIMED)
            continue;
        claim_locked(old);
        forget_locked(old);
    }
    struct cg_cuda_block *record = cg_recycler_take(&table.recycler, sizeof *record);
    if (record) {
        *record = *model;
        append(record, CG_CUDA_LIVE);
        CG_STORE(cg_cuda_span.low, cg_min(cg_cuda_span.low, record->base));
        CG_STORE(cg_cuda_span.high,
                 cg_max(cg_cuda_span.high, record->base + record->reserved_bytes));
    }
    if (record && !cg_range_index_set(index, record->base, record->reserved_bytes, record)) {
        forget_locked(record);
        record = NULL;
    }
    cg_unlock(&lock);
    return record;
}

static bool pin_locked(struct cg_cuda_block *record) {
    bool is_there = record->state == CG_CUDA_LIVE || record->state == CG_CUDA_QUARANTINED;
    if (is_there)
        record->pins++;
    return is_there;
}

bool cg_cuda_block_pin(struct cg_cuda_block *record) {
    cg_lock(&lock);
    bool is_pinned = pin_locked(record);
    cg_unlock(&lock);
    return is_pinned;
}

void cg_cuda_block_unpin(struct cg_cuda_block *record) {
    cg_lock(&lock);
    record->pins--;
    cg_unlock(&lock);
}

static struct cg_cuda_block *after_locked(const struct cg_cuda_block *previous) {
    struct cg_cuda_block *next = previous ? previous->next : table.lists[CG_CUDA_LIVE].oldest;
    bool is_past_live = previous && previous->list != CG_CUDA_LIVE;
    return next || is_past_live ? next : table.lists[CG_CUDA_QUARANTINED].oldest;
}

struct cg_cuda_block *cg_cuda_block_pin_next(struct cg_cuda_block *previous) {
    cg_lock(&lock);
    struct cg_cuda_block *record = after_locked(previous);
    while (record && !pin_locked(record))
        record = after_locked(record);
    if (previous)
        previous->pins--;
    cg_unlock(&lock);
    return record;
}

struct cg_cuda_block *cg_cuda_block_pin_in_round(void) {
    cg_lock(&lock);
    struct cg_cuda_block *record = table.round ? table.round : table.lists[CG_CUDA_LIVE].oldest;
    while (record && !pin_locked(record))
        record = record->next;
    table.round = record ? record->next : NULL;
    cg_unlock(&lock);
    return record;
}

bool cg_cuda_block_claim(struct cg_cuda_block *record, uintptr_t start) {
    cg_lock(&lock);
    bool fits = record->state == CG_CUDA_LIVE && record->block.start == start;
    if (fits)
        claim_locked(record);
    cg_unlock(&lock);
    return fits;
}

struct cg_cuda_block *cg_cuda_blocks_claim(enum cg_cuda_state state, size_t most,
                                           bool (*matches)(const struct cg_cuda_block *record,
                                                           const void *argument),
                                           const void *argument) {
    struct cg_cuda_block *first = NULL;
    struct cg_cuda_block **link = &first;
    cg_lock(&lock);
    for (struct cg_cuda_block *record = table.lists[state].oldest; record && most;
         record = record->next) {
        if (record->state != state || !matches(record, argument))
            continue;
        claim_locked(record);
        *link = record;
        link = &record->next_claimed;
        most--;
    }
    *link = NULL;
    cg_unlock(&lock);
    return first;
}

void cg_cuda_block_settle(struct cg_cuda_block *record, enum cg_cuda_state state) {
    struct list *gone = &table.lists[CG_CUDA_GONE];
    cg_lock(&lock);
    detach(record);
    append(record, state);
    if (record->is_replaced)
        forget_locked(record);
    if (gone->blocks > REMEMBERED_BLOCKS)
        forget_locked(gone->oldest);
    cg_unlock(&lock);
}

struct cg_cuda_block cg_cuda_block_copy(const struct cg_cuda_block *record) {
    cg_lock(&lock);
    const struct cg_cuda_block copy = *record;
    cg_unlock(&lock);
    return copy;
}

void cg_cuda_block_forget(struct cg_cuda_block *record) {
    cg_lock(&lock);
    forget_locked(record);
    cg_unlock(&lock);
}

void cg_cuda_blocks_forget_gone(uintptr_t start, size_t bytes) {
    cg_lock(&lock);
    for (struct cg_cuda_block *record;
         (record = cg_range_index_first(&table.allocated, start, bytes)) &&
         record->state == CG_CUDA_GONE;)
        forget_locked(record);
    cg_unlock(&lock);
}

void cg_cuda_blocks_each(enum cg_cuda_state state,
                         void (*visit)(const struct cg_cuda_block *record, void *argument),
                         void *argument) {
    cg_lock(&lock);
    for (struct cg_cuda_block *record = table.lists[state].oldest; record; record = record->next)
        if (record->state == state)
            visit(record, argument);
    cg_unlock(&lock);
}

struct cg_cuda_totals cg_cuda_blocks_totals(enum cg_cuda_state state) {
    const struct list *list = &table.lists[state];
    return (struct cg_cuda_totals){list->blocks, list->reserved_bytes, list->wasted_bytes};
}

void cg_cuda_blocks_after_fork(void) {
    table = (struct table){.round = NULL};
}
