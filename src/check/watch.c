#include "check/watch.h"

#include "asan/asan.h"
#include "base/arena.h"
#include "base/os.h"
#include "check/damage.h"
#include "check/locate.h"
#include "check/release.h"
#include "heap/heap.h"
#include "memory/guard.h"
#include "memory/range_index.h"
#include <errno.h>

enum {
    MAX_GUARD_BYTES = 4096,
    LOCK_PATIENCE_MS = 500
};

struct watch {
    void *recycler_link;
    struct cg_block block;
};

static struct cg_lock lock;
static struct cg_range_index watches;
static struct cg_recycler recycler;
_Atomic size_t cg_watch_count;

static size_t extent_of(const struct cg_block *block) {
    return block->size + block->back_guard_bytes;
}

bool cg_watch_find(uintptr_t address, struct cg_block *block) {
    const struct watch *watch = cg_watch_has_any() ? cg_range_index_find(&watches, address) : NULL;
    if (watch)
        *block = watch->block;
    return watch;
}

bool cg_watch_check(const struct cg_call *call, const struct cg_block *block) {
    struct cg_damage damage;
    uintptr_t guard = cg_block_end(block);
    if (!cg_guard_find_damage(guard, block->back_guard_bytes, (const void *)guard, &damage))
        return true;
    cg_guard_fill(guard, block->back_guard_bytes);
    cg_damage_report_watched(call, block, &damage);
    return false;
}

static enum cg_answer check_if_mapped(const struct cg_call *call, const struct cg_block *block) {
    if (block->back_guard_bytes && !cg_is_readable(cg_block_end(block)))
        return cg_guard_unread();
    return cg_watch_check(call, block) ? CG_WHOLE : CG_BROKEN;
}

static void lift_guard(const struct cg_call *call, const struct cg_block *block) {
    check_if_mapped(call, block);
    if (block->space != CG_SPACE_STACK)
        cg_asan_unpoison(cg_block_end(block), block->back_guard_bytes);
}

static void drop_locked(const struct cg_call *call, struct watch *watch) {
    lift_guard(call, &watch->block);
    cg_range_index_set(&watches, watch->block.start, extent_of(&watch->block), NULL);
    cg_recycler_give(&recycler, watch);
    cg_watch_count--;
}

/* False if a live buffer is in the way. */
static bool clear_room_locked(const struct cg_call *call, const struct cg_block *block) {
    struct watch *old = NULL;
    while ((old = cg_range_index_first(&watches, block->start, extent_of(block))) &&
           old->block.is_freed)
        drop_locked(call, old);
    return !old;
}

int cg_watch_add(const struct cg_call *call, struct cg_block block) {
    struct cg_block home;
    cg_locate_any(block.start, &home);
    size_t room =
        home.size && home.space != CG_SPACE_STACK ? cg_block_end(&home) - block.start : PTRDIFF_MAX;
    block.back_guard_bytes = (uint32_t)cg_min(block.back_guard_bytes, MAX_GUARD_BYTES);
    if (!block.start || !block.size || home.is_freed || block.size > room ||
        extent_of(&block) > room)
        return EINVAL;
    if (!block.space)
        block.space = home.space ? home.space : CG_SPACE_DEVICE;
    block.allocated = call->site;
    if (block.space == CG_SPACE_DEVICE || block.space == CG_SPACE_MANAGED)
        block.back_guard_bytes = 0;
    if (block.back_guard_bytes && !cg_is_writable(block.start + extent_of(&block) - 1))
        return EINVAL;
    if (cg_heap_owns(block.start))
        cg_heap_mark(home.start);

    cg_lock(&lock);
    int error = clear_room_locked(call, &block) ? ENOMEM : EEXIST;
    struct watch *watch = error == EEXIST ? NULL : cg_recycler_take(&recycler, sizeof *watch);
    if (watch) {
        watch->block = block;
        cg_guard_init();
        cg_guard_fill(cg_block_end(&block), block.back_guard_bytes);
        if (cg_range_index_set(&watches, block.start, extent_of(&block), watch))
            error = 0;
        else
            cg_range_index_set(&watches, block.start, extent_of(&block), NULL);
    }
    cg_watch_count += !error;
    cg_unlock(&lock);
    if (!error && block.space != CG_SPACE_STACK)
        cg_asan_poison(cg_block_end(&block), block.back_guard_bytes);
    return error;
}

int cg_watch_remove(const struct cg_call *call, uintptr_t start) {
    cg_lock(&lock);
    struct watch *watch = cg_range_index_find(&watches, start);
    bool is_found = watch && watch->block.start == start;
    if (is_found)
        drop_locked(call, watch);
    cg_unlock(&lock);
    return is_found ? 0 : ENOENT;
}

int cg_watch_free(const struct cg_call *call, uintptr_t start) {
    cg_lock(&lock);
    struct watch *watch = cg_range_index_find(&watches, start);
    struct cg_block block = watch ? watch->block : (struct cg_block){0};
    bool fits = watch && block.start == start && !block.is_freed;
    if (fits) {
        lift_guard(call, &block);
        cg_range_index_set(&watches, cg_block_end(&block), block.back_guard_bytes, NULL);
        watch->block.back_guard_bytes = 0;
        watch->block.freed = call->site;
        watch->block.is_freed = true;
    }
    cg_unlock(&lock);
    if (watch && !fits)
        cg_release_report_misfit(call, start, &block);
    return fits ? 0 : ENOENT;
}

void cg_watch_drop_within(const struct cg_call *call, uintptr_t start, size_t bytes) {
    if (!cg_watch_has_any() || !cg_range_index_first(&watches, start, bytes))
        return;
    cg_lock(&lock);
    for (struct watch *watch; (watch = cg_range_index_first(&watches, start, bytes));)
        drop_locked(call, watch);
    cg_unlock(&lock);
}

enum cg_answer cg_watch_check_all(const struct cg_call *call) {
    if (!cg_watch_has_any())
        return CG_WHOLE;
    if (!cg_lock_within(&lock, LOCK_PATIENCE_MS))
        return cg_guard_unread();
    enum cg_answer answer = CG_WHOLE;
    const struct watch *watch = NULL;
    for (uintptr_t at = 0; (watch = cg_range_index_first(&watches, at, SIZE_MAX));
         at = watch->block.start + extent_of(&watch->block)) {
        bool may_have_ended = watch->block.space == CG_SPACE_STACK && !call->caller.pc;
        if (watch->block.back_guard_bytes)
            answer = cg_answer_of_both(
                answer, may_have_ended ? cg_guard_unread() : check_if_mapped(call, &watch->block));
    }
    cg_unlock(&lock);
    return answer;
}

void cg_watch_after_fork(void) {
    struct watch *watch = NULL;
    for (uintptr_t at = 0; (watch = cg_range_index_first(&watches, at, SIZE_MAX));
         at = watch->block.start + extent_of(&watch->block)) {
        uintptr_t guard = cg_block_end(&watch->block);
        size_t bytes = watch->block.back_guard_bytes;
        if (!bytes || (cg_is_readable(guard) && cg_is_readable(guard + bytes - 1) &&
                       cg_guard_is_whole(guard, bytes)))
            continue;
        cg_guard_unread();
        cg_asan_unpoison(guard, bytes);
        cg_range_index_set(&watches, guard, bytes, NULL);
        watch->block.back_guard_bytes = 0;
    }
}
