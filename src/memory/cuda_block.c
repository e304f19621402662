#include "memory/cuda_block.h"

#include "base/arena.h"
#include "memory/range_index.h"

enum {
    REMEMBERED_BLOCKS = 4096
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

struct cg_lock cg_cuda_blocks_lock;

static struct cg_range_index *index_of(const struct cg_cuda_block *record) {
    return record->kind == CG_CUDA_REGISTERED ? &table.registered : &table.allocated;
}

static void count(struct list *list, const struct cg_cuda_block *record, int sign) {
    CG_STORE(list->blocks, list->blocks + sign);
    CG_STORE(list->reserved_bytes, list->reserved_bytes + sign * record->reserved_bytes);
    CG_STORE(list->wasted_bytes, list->wasted_bytes + sign * record->wasted_bytes);
}

static void append(struct cg_cuda_block *record) {
    struct list *list = &table.lists[record->state];
    record->next = NULL;
    record->previous = list->newest;
    *(list->newest ? &list->newest->next : &list->oldest) = record;
    list->newest = record;
    count(list, record, 1);
}

static void detach(struct cg_cuda_block *record) {
    struct list *list = &table.lists[record->state];
    if (table.round == record)
        table.round = record->next;
    *(record->previous ? &record->previous->next : &list->oldest) = record->next;
    *(record->next ? &record->next->previous : &list->newest) = record->previous;
    count(list, record, -1);
}

CG_HOT struct cg_cuda_block *cg_cuda_block_at(uintptr_t address) {
    return cg_range_index_find(&table.allocated, address);
}

struct cg_cuda_block *cg_cuda_block_in(uintptr_t start, size_t bytes) {
    return cg_range_index_first(&table.allocated, start, bytes);
}

struct cg_cuda_block *cg_registered_block_in(uintptr_t start, size_t bytes) {
    return cg_range_index_first(&table.registered, start, bytes);
}

void cg_cuda_block_forget_locked(struct cg_cuda_block *record) {
    cg_range_index_set(index_of(record), record->base, record->reserved_bytes, NULL);
    detach(record);
    record->state = CG_CUDA_GONE;
    record->reserved_bytes = 0;
    cg_recycler_give(&table.recycler, record);
}

struct cg_cuda_block *cg_cuda_block_add_locked(const struct cg_cuda_block *model) {
    struct cg_range_index *index = index_of(model);
    for (struct cg_cuda_block *old;
         (old = cg_range_index_first(index, model->base, model->reserved_bytes));)
        cg_cuda_block_forget_locked(old);
    struct cg_cuda_block *record = cg_recycler_take(&table.recycler, sizeof *record);
    if (!record)
        return NULL;
    *record = *model;
    record->state = CG_CUDA_LIVE;
    append(record);
    if (cg_range_index_set(index, record->base, record->reserved_bytes, record))
        return record;
    cg_cuda_block_forget_locked(record);
    return NULL;
}

void cg_cuda_block_move_locked(struct cg_cuda_block *record, enum cg_cuda_state state) {
    detach(record);
    record->block.is_freed = state == CG_CUDA_QUARANTINED || state == CG_CUDA_GONE;
    record->state = state;
    append(record);
    struct list *gone = &table.lists[CG_CUDA_GONE];
    if (gone->blocks > REMEMBERED_BLOCKS)
        cg_cuda_block_forget_locked(gone->oldest);
}

struct cg_cuda_block *cg_cuda_blocks_oldest_locked(enum cg_cuda_state state) {
    return table.lists[state].oldest;
}

struct cg_cuda_block *cg_cuda_blocks_next_in_round_locked(void) {
    struct cg_cuda_block *record = table.round ? table.round : table.lists[CG_CUDA_LIVE].oldest;
    table.round = record ? record->next : NULL;
    return record;
}

struct cg_cuda_totals cg_cuda_blocks_totals(enum cg_cuda_state state) {
    const struct list *list = &table.lists[state];
    return (struct cg_cuda_totals){list->blocks, list->reserved_bytes, list->wasted_bytes};
}

void cg_cuda_blocks_after_fork(void) {
    table = (struct table){.round = NULL};
}
