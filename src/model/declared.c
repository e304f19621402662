#include "model/declared.h"

#include "base/arena.h"
#include "memory/guard.h"
#include "model/range_index.h"
#include <errno.h>

struct declared {
    void *recycler_link;
    struct cg_block block;
};

struct cg_lock cg_declared_lock;
static struct cg_range_index buffers;
static struct cg_recycler recycler;
_Atomic size_t cg_declared_count;

bool cg_declared_find(uintptr_t address, struct cg_block *block) {
    const struct declared *found =
        cg_declared_any() ? cg_range_index_find(&buffers, address) : NULL;
    if (found)
        *block = found->block;
    return found;
}

static bool index_locked(const struct cg_block *block, struct declared *record) {
    return cg_range_index_set(&buffers, block->start, cg_declared_end(block) - block->start,
                              record);
}

static void remove_locked(struct declared *record) {
    index_locked(&record->block, NULL);
    cg_recycler_give(&recycler, record);
    cg_declared_count--;
}

static int add_locked(const struct cg_block *block) {
    size_t bytes = cg_declared_end(block) - block->start;
    for (struct declared *old; (old = cg_range_index_first(&buffers, block->start, bytes));) {
        if (!old->block.is_freed)
            return EEXIST;
        remove_locked(old);
    }
    struct declared *record = cg_recycler_take(&recycler, sizeof *record);
    if (!record)
        return ENOMEM;
    record->block = *block;
    cg_declared_count++;
    cg_guard_fill(cg_block_end(block), block->back_guard_bytes);
    if (index_locked(block, record))
        return 0;
    remove_locked(record);
    return ENOMEM;
}

int cg_declared_add(const struct cg_block *block) {
    cg_guard_init();
    cg_lock(&cg_declared_lock);
    int error = add_locked(block);
    cg_unlock(&cg_declared_lock);
    return error;
}

bool cg_declared_take(uintptr_t start, size_t bytes, struct cg_block *block) {
    if (!cg_declared_any() || !cg_range_index_first(&buffers, start, bytes))
        return false;
    cg_lock(&cg_declared_lock);
    struct declared *record = cg_range_index_first(&buffers, start, bytes);
    if (record) {
        *block = record->block;
        remove_locked(record);
    }
    cg_unlock(&cg_declared_lock);
    return record;
}

const struct cg_block *cg_declared_first_locked(uintptr_t address) {
    const struct declared *record = cg_range_index_first(&buffers, address, SIZE_MAX);
    return record ? &record->block : NULL;
}
