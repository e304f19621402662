#include "check/guards/watch.h"

#include "asan/asan.h"
#include "check/guards/damage.h"
#include "heap/heap.h"
#include "memory/guard.h"
#include "model/declared.h"
#include "model/resolve.h"
#include "os/os.h"
#include <errno.h>

enum {
    MAX_GUARD_BYTES = 4096
};

static bool is_guard_readable(const struct cg_block *block) {
    return !block->back_guard_bytes ||
           (cg_is_readable(cg_block_end(block)) && cg_is_readable(cg_declared_end(block) - 1));
}

static bool take_damage(const struct cg_block *block, struct cg_damage *damage) {
    return cg_guard_take_damage(cg_block_end(block), block->back_guard_bytes, damage);
}

enum cg_answer cg_watch_check(const struct cg_call *call, const struct cg_block *block) {
    struct cg_damage damage;
    if (!take_damage(block, &damage))
        return CG_WHOLE;
    cg_damage_report_watched(call, block, &damage);
    return CG_BROKEN;
}

static void lift_guard(const struct cg_call *call, const struct cg_block *block) {
    if (is_guard_readable(block))
        cg_watch_check(call, block);
    else
        cg_guard_unread();
    if (block->space != CG_SPACE_STACK)
        cg_asan_unpoison(cg_block_end(block), block->back_guard_bytes);
}

int cg_watch_add(const struct cg_call *call, struct cg_block block) {
    const struct cg_block home = cg_block_at(block.start);
    size_t room =
        home.size && home.space != CG_SPACE_STACK ? cg_block_end(&home) - block.start : PTRDIFF_MAX;
    block.back_guard_bytes = (uint32_t)cg_min(block.back_guard_bytes, MAX_GUARD_BYTES);
    if (!block.start || !block.size || home.is_freed || block.size > room ||
        block.size + block.back_guard_bytes > room)
        return EINVAL;
    if (!block.space)
        block.space = home.space ? home.space : CG_SPACE_DEVICE;
    block.allocated = call->site;
    if (block.space == CG_SPACE_DEVICE || block.space == CG_SPACE_MANAGED)
        block.back_guard_bytes = 0;
    if (block.back_guard_bytes && !cg_is_writable(cg_declared_end(&block) - 1))
        return EINVAL;
    if (cg_heap_owns(block.start))
        cg_heap_mark(home.start);
    int error = cg_declared_add(&block);
    if (!error && block.space != CG_SPACE_STACK)
        cg_asan_poison(cg_block_end(&block), block.back_guard_bytes);
    return error;
}

int cg_watch_remove(const struct cg_call *call, uintptr_t start, bool remembers) {
    struct cg_block block;
    if (!cg_declared_find(start, &block) || block.start != start || (remembers && block.is_freed) ||
        !cg_declared_take(start, 1, &block))
        return ENOENT;
    lift_guard(call, &block);
    block.back_guard_bytes = 0;
    block.freed = call->site;
    block.is_freed = true;
    if (remembers)
        cg_declared_add(&block);
    return 0;
}

void cg_watch_drop_within(const struct cg_call *call, uintptr_t start, size_t bytes) {
    for (struct cg_block block; cg_declared_take(start, bytes, &block);)
        lift_guard(call, &block);
}

/* Looks at the buffer after `block`, and copies it there; false if there is none. */
static bool look_at_next(bool trusts_stacks, struct cg_block *block, struct cg_damage *damage,
                         enum cg_answer *answer) {
    cg_lock(&cg_declared_lock);
    const struct cg_block *next = cg_declared_first_locked(cg_declared_end(block));
    if (next) {
        *block = *next;
        bool may_have_ended = block->space == CG_SPACE_STACK && !trusts_stacks;
        if (block->back_guard_bytes && (may_have_ended || !is_guard_readable(block)))
            *answer = CG_UNCHECKED;
        else
            *answer = take_damage(block, damage) ? CG_BROKEN : CG_WHOLE;
    }
    cg_unlock(&cg_declared_lock);
    return next;
}

enum cg_answer cg_watch_check_all(const struct cg_call *call) {
    enum cg_answer all = CG_WHOLE;
    struct cg_block block = {0};
    struct cg_damage damage;
    for (enum cg_answer answer;
         cg_declared_any() && look_at_next(call->caller.pc, &block, &damage, &answer);) {
        if (answer == CG_BROKEN)
            cg_damage_report_watched(call, &block, &damage);
        all = cg_answer_of_both(all, answer ? answer : cg_guard_unread());
    }
    return all;
}

void cg_watch_check_some(const struct cg_call *call, size_t buffers) {
    static struct cg_block block;
    struct cg_damage damage;
    for (bool has_more = cg_declared_any(); has_more && buffers--;) {
        cg_lock(&cg_declared_lock);
        const struct cg_block *next = cg_declared_first_locked(cg_declared_end(&block));
        has_more = next;
        block = next ? *next : (struct cg_block){0};
        bool is_broken = block.back_guard_bytes && block.space != CG_SPACE_STACK &&
                         cg_guard_seems_broken(cg_block_end(&block), block.back_guard_bytes) &&
                         is_guard_readable(&block) && take_damage(&block, &damage);
        cg_unlock(&cg_declared_lock);
        if (is_broken)
            cg_damage_report_watched(call, &block, &damage);
    }
}

void cg_watch_after_fork(void) {
    struct cg_block block = {0};
    for (const struct cg_block *next; (next = cg_declared_first_locked(cg_declared_end(&block)));) {
        block = *next;
        if (is_guard_readable(&block) &&
            cg_guard_is_whole(cg_block_end(&block), block.back_guard_bytes))
            continue;
        cg_guard_unread();
        cg_asan_unpoison(cg_block_end(&block), block.back_guard_bytes);
        cg_declared_take(block.start, 1, &block);
        block.back_guard_bytes = 0;
        cg_declared_add(&block);
    }
}
