#include "canary/locals.h"

#include "cuguard.h"
#include "memory/guard.h"
#include "os/thread.h"
#include "report/report.h"
#include "unwind/unwind.h"
#include <string.h>

enum {
    CANARY_BYTES = CUGUARD_CANARY_BYTES_,
    MAX_LOCALS = 4096,
    SITE_FRAMES = 8
};

/* Kept off the stack, out of an overrun's reach. */
struct local {
    struct cg_block block;
    uintptr_t storage;
    uintptr_t cfa, function; /* of its frame */
    /* Its scope may have ended unannounced, so only the end of its scope may judge it. */
    bool is_doubtful;
};

struct locals {
    unsigned thread;
    size_t count;
    struct local all[MAX_LOCALS];
};

static struct locals *own_locals(void) {
    struct cg_thread *self = cg_this_thread;
    struct locals *locals = cg_thread_storage_if_made(CG_SLOT_CANARY);
    if (locals && locals->thread != self->number) {
        locals->thread = self->number;
        locals->count = 0;
    }
    return locals;
}

static void remove_local(struct locals *locals, struct local *local) {
    memmove(local, local + 1, (size_t)(&locals->all[--locals->count] - local) * sizeof *local);
}

static bool overlaps(const struct cg_block *a, const struct cg_block *b) {
    return a->start < cg_block_end(b) + CANARY_BYTES && b->start < cg_block_end(a) + CANARY_BYTES;
}

/* Those that were left unannounced are dropped once their bytes are put to a new use. */
static void drop_overtaken(struct locals *locals, const struct cg_block *newcomer, uintptr_t sp) {
    for (size_t i = locals->count; i--;) {
        struct local *local = &locals->all[i];
        bool is_below =
            cg_is_on_own_stack(sp) && cg_is_on_own_stack(local->storage) && local->storage < sp;
        if (overlaps(&local->block, newcomer) || (is_below && local->is_doubtful))
            remove_local(locals, local);
    }
}

static void fill_canaries(const struct cg_block *block) {
    cg_guard_fill(block->start - CANARY_BYTES, CANARY_BYTES);
    cg_guard_fill(cg_block_end(block), CANARY_BYTES);
}

void cg_local_enter(const struct cg_caller *caller, uintptr_t storage,
                    const struct cg_block *block) {
    if (!cg_thread_storage(CG_SLOT_CANARY, sizeof(struct locals)))
        return;
    cg_thread_learn_stack();
    struct locals *locals = own_locals();
    drop_overtaken(locals, block, caller->sp);
    if (locals->count == MAX_LOCALS)
        return;

    struct cg_cursor frame;
    cg_unwind_from_caller(&frame, caller);
    cg_guard_init();
    fill_canaries(block);
    struct local *local = &locals->all[locals->count++];
    /* The frame tells, not the storage, which ASan may keep off the stack. */
    *local = (struct local){*block, storage, frame.cfa, frame.function,
                            !cg_is_on_own_stack(caller->sp) || !frame.cfa};
    local->block.space = CG_SPACE_STACK;
    local->block.front_guard_bytes = local->block.back_guard_bytes = CANARY_BYTES;
    local->block.allocated = cg_site_of(caller, SITE_FRAMES);
}

/* An exception that passes through C code, for one, ends a frame without running its clean-ups. */
static bool has_live_frame(const struct cg_caller *caller, const struct local *local) {
    struct cg_cursor frame;
    cg_unwind_from_caller(&frame, caller);
    do {
        if (frame.cfa == local->cfa)
            return frame.function == local->function &&
                   (local->storage >= frame.sp || !cg_is_on_own_stack(local->storage));
    } while (cg_unwind_step(&frame));
    return false;
}

static bool find_damage(const struct cg_block *block, struct cg_damage *damage) {
    uintptr_t front = block->start - CANARY_BYTES;
    return cg_guard_find_damage(cg_block_end(block), CANARY_BYTES, (void *)cg_block_end(block),
                                damage) ||
           cg_guard_find_damage(front, CANARY_BYTES, (void *)front, damage);
}

CG_COLD static void report_damage(const struct cg_caller *caller, const char *entry,
                                  const struct local *local, const struct cg_damage *damage) {
    struct cg_cursor frame;
    cg_unwind_from_caller(&frame, caller);
    /* The stack is given only as far as the damaged frame: beyond it, it may be garbage. */
    const struct cg_finding finding = {.problem = CG_LOCAL_DAMAGED,
                                       .origin = CG_ORIGIN_HOST,
                                       .strength = CG_PROVEN,
                                       .entry = entry,
                                       .at = cg_unwind_site(&frame, local->cfa),
                                       .buffer = local->block,
                                       .damage = *damage};
    cg_report(&finding);
    fill_canaries(&local->block);
}

void cg_local_leave(const struct cg_caller *caller, uintptr_t storage) {
    struct locals *locals = own_locals();
    for (size_t i = locals ? locals->count : 0; i--;) {
        struct local *local = &locals->all[i];
        if (local->storage != storage)
            continue;
        struct cg_damage damage;
        if (find_damage(&local->block, &damage))
            report_damage(caller, NULL, local, &damage);
        remove_local(locals, local);
        return;
    }
}

void cg_locals_jump(void) {
    struct locals *locals = own_locals();
    for (size_t i = 0; locals && i < locals->count; i++)
        locals->all[i].is_doubtful = true;
}

bool cg_locals_check(const struct cg_caller *caller, const char *entry) {
    struct locals *locals = own_locals();
    bool is_whole = true;
    for (size_t i = 0; locals && i < locals->count; i++) {
        struct local *local = &locals->all[i];
        struct cg_damage damage;
        if (local->is_doubtful || !find_damage(&local->block, &damage))
            continue;
        local->is_doubtful = !has_live_frame(caller, local);
        if (local->is_doubtful)
            continue;
        report_damage(caller, entry, local, &damage);
        is_whole = false;
    }
    return is_whole;
}

bool cg_local_find(const struct cg_caller *caller, uintptr_t address, struct cg_block *block) {
    const struct locals *locals = own_locals();
    for (size_t i = locals ? locals->count : 0; i--;) {
        const struct local *local = &locals->all[i];
        if (local->is_doubtful ||
            address - (local->block.start - CANARY_BYTES) >= local->block.size + 2 * CANARY_BYTES)
            continue;
        *block = local->block;
        return has_live_frame(caller, local);
    }
    return false;
}
