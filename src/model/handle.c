#include "model/handle.h"

#include "asan/asan.h"
#include "base/map.h"
#include "heap/heap.h"
#include <sys/queue.h>

enum {
    REMEMBERED_DESTROYED = 16384
};

struct record {
    struct cg_map_node node;
    atomic_bool is_destroyed;
    struct cg_handle handle;
    TAILQ_ENTRY(record) link;
};

static struct cg_lock lock;
static struct cg_map records;
static TAILQ_HEAD(list, record) live = TAILQ_HEAD_INITIALIZER(live),
                                destroyed = TAILQ_HEAD_INITIALIZER(destroyed);
static size_t destroyed_count;
static atomic_bool are_kept;

static void remove_locked(struct record *record) {
    if (!record)
        return;
    struct list *list = record->is_destroyed ? &destroyed : &live;
    TAILQ_REMOVE(list, record, link);
    destroyed_count -= record->is_destroyed;
    cg_map_remove(&records, record->handle.value);
}

static void put_locked(const struct cg_handle *handle) {
    remove_locked(cg_map_find(&records, handle->value));
    struct record *record = cg_map_obtain(&records, handle->value, sizeof *record, NULL, NULL);
    if (!record)
        return;
    record->handle = *handle;
    record->is_destroyed = handle->destroyed.entry;
    struct list *list = record->is_destroyed ? &destroyed : &live;
    TAILQ_INSERT_TAIL(list, record, link);
    destroyed_count += record->is_destroyed;
    if (destroyed_count > REMEMBERED_DESTROYED)
        remove_locked(TAILQ_FIRST(&destroyed));
}

void cg_handle_made(const struct cg_handle *handle) {
    cg_lock_ranked(&lock, CG_RANK_HEAP_BIN);
    put_locked(handle);
    cg_unlock(&lock);
}

cg_site cg_handle_destroyed(const struct cg_call *call, uintptr_t value, enum cg_handle_kind kind) {
    struct cg_handle handle;
    if (!cg_handle_find(value, &handle) || handle.kind != kind || handle.destroyed.entry)
        handle = (struct cg_handle){.value = value, .kind = kind, .device = CG_NO_DEVICE};
    handle.destroyed = (struct cg_handle_call){call->entry, call->site};
    cg_handle_made(&handle);
    return handle.made.site;
}

void cg_handle_forget(uintptr_t value) {
    cg_lock_ranked(&lock, CG_RANK_HEAP_BIN);
    remove_locked(cg_map_find(&records, value));
    cg_unlock(&lock);
}

void cg_handles_end_with(const void *context) {
    cg_lock_ranked(&lock, CG_RANK_HEAP_BIN);
    for (struct record *record = TAILQ_FIRST(&live), *next; record && !are_kept; record = next) {
        next = TAILQ_NEXT(record, link);
        if (record->handle.context == context)
            remove_locked(record);
    }
    cg_unlock(&lock);
}

void cg_handles_keep(void) {
    are_kept = true;
}

bool cg_handle_is_destroyed(uintptr_t value) {
    const struct record *record =
        value > CG_LAST_DEFAULT_STREAM ? cg_map_find(&records, value) : NULL;
    return record && record->is_destroyed;
}

bool cg_handle_find(uintptr_t value, struct cg_handle *handle) {
    cg_lock_ranked(&lock, CG_RANK_HEAP_BIN);
    const struct record *record = value ? cg_map_find(&records, value) : NULL;
    if (record)
        *handle = record->handle;
    cg_unlock(&lock);
    return record;
}

bool cg_handle_object(uintptr_t value, struct cg_block *block) {
    return (cg_heap_find(value, block) || cg_asan_find(value, block)) &&
           block->space == CG_SPACE_HEAP && cg_block_holds(block, value);
}

void cg_handles_each(void (*visit)(const struct cg_block *block, void *argument), void *argument) {
    cg_lock_ranked(&lock, CG_RANK_HEAP_BIN);
    for (const struct record *record = TAILQ_FIRST(&live); record;
         record = TAILQ_NEXT(record, link))
        visit(&(struct cg_block){.start = record->handle.value,
                                 .space = CG_SPACE_HANDLE,
                                 .allocated = record->handle.made.site},
              argument);
    cg_unlock(&lock);
}
