/* Keeps the latest uses of the latest blocks. Forgetting one can only hide a race. */
#include "check/race/queued_use.h"

#include "base/arena.h"

/* Each sort has its own slots, so that the many kernels of a slab do not push out its copies. */
enum {
    ALLOCATION_SLOT,
    FIRST_KERNEL_SLOT,
    KERNEL_SLOTS = 4,
    FIRST_COPY_SLOT = FIRST_KERNEL_SLOT + KERNEL_SLOTS,
    COPY_SLOTS = 12,
    SLOTS = FIRST_COPY_SLOT + COPY_SLOTS,
    TABLES = 4096,
    SPINS = 1000,
    FLAG_BYTES = 8,
    PITCH_ALIGNMENT = 512
};

struct cg_queued_uses {
    const struct cg_cuda_block *_Atomic owner;
    const struct cg_stream *_Atomic follower; /* of them all */
    atomic_bool is_held;
    bool is_shared; /* by streams */
    uint8_t next_kernel, next_copy;
    uint32_t occupied;
    uint32_t keys[SLOTS];
    struct cg_queued_use slots[SLOTS];
};

static struct cg_queued_uses *_Atomic tables[TABLES], *_Atomic spare;
static _Atomic size_t tables_given;

/* Half the cost of a lock, and nothing is lost but a check if it fails. */
CG_INLINE bool hold(struct cg_queued_uses *uses) {
    for (int spin = 0; uses && spin < SPINS; spin++)
        if (!atomic_exchange_explicit(&uses->is_held, true, memory_order_acquire))
            return true;
    cg_count(CG_COUNT_FORGOTTEN_USES);
    return false;
}

CG_INLINE void let_go(struct cg_queued_uses *uses) {
    atomic_store_explicit(&uses->is_held, false, memory_order_release);
}

/* Once all are given out, the oldest changes hands. */
CG_NOINLINE static struct cg_queued_uses *hold_new_table(struct cg_cuda_block *record) {
    struct cg_queued_uses *uses = atomic_exchange(&spare, NULL);
    if (!uses) {
        struct cg_queued_uses *_Atomic *place = &tables[tables_given++ % TABLES];
        if (!*place)
            *place = cg_arena_alloc(cg_align_up(sizeof *uses, 64));
        uses = *place;
    }
    if (!hold(uses))
        return NULL;
    if (uses->owner && uses->is_shared)
        cg_count(CG_COUNT_FORGOTTEN_USES);
    uses->occupied = 0;
    uses->is_shared = false;
    CG_STORE(uses->owner, record);
    CG_STORE(record->queued_uses, uses);
    return uses;
}

CG_INLINE struct cg_queued_uses *table_of(const struct cg_cuda_block *record) {
    struct cg_queued_uses *uses = record->queued_uses;
    return uses && uses->owner == record ? uses : NULL;
}

void cg_queued_uses_drop(struct cg_cuda_block *record) {
    struct cg_queued_uses *uses = table_of(record);
    if (!uses)
        return;
    CG_STORE(uses->owner, NULL);
    CG_STORE(spare, uses);
}

CG_INLINE unsigned slot_for(struct cg_queued_uses *uses, enum cg_use_sort sort, uint32_t key) {
    if (sort == CG_USE_BY_ALLOCATION)
        return ALLOCATION_SLOT;
    bool is_kernel = sort == CG_USE_BY_KERNEL;
    unsigned first = is_kernel ? FIRST_KERNEL_SLOT : FIRST_COPY_SLOT;
    unsigned count = is_kernel ? KERNEL_SLOTS : COPY_SLOTS;
    for (unsigned slot = first; slot < first + count; slot++)
        if (uses->keys[slot] == key)
            return slot;
    uint8_t *next = is_kernel ? &uses->next_kernel : &uses->next_copy;
    unsigned slot = first + *next;
    *next = *next + 1U < count ? *next + 1 : 0;
    const struct cg_queued_use *old = &uses->slots[slot];
    if (uses->is_shared && uses->occupied >> slot & 1 &&
        !cg_order_is_complete(old->stream, old->moment))
        cg_count(CG_COUNT_FORGOTTEN_USES);
    uses->keys[slot] = key;
    return slot;
}

CG_HOT struct cg_queued_use *cg_queued_uses_open(struct cg_cuda_block *record,
                                                 const struct cg_stream *stream,
                                                 enum cg_use_sort sort, uint64_t likeness) {
    struct cg_queued_uses *uses = table_of(record);
    if (uses ? !hold(uses) : !(uses = hold_new_table(record)))
        return NULL;
    if (CG_UNLIKELY(uses->owner != record)) {
        let_go(uses);
        return NULL;
    }
    if (uses->follower != stream) {
        uses->is_shared |= uses->occupied != 0;
        CG_STORE(uses->follower, uses->occupied ? NULL : stream);
    }
    unsigned slot = slot_for(uses, sort, (uint32_t)cg_hash_bits(likeness + (uintptr_t)stream, 32));
    uses->occupied |= 1U << slot;
    uses->slots[slot].table = uses;
    return &uses->slots[slot];
}

CG_HOT void cg_queued_uses_close(struct cg_queued_use *use) {
    let_go(use->table);
}

CG_HOT bool cg_queued_uses_precede(const struct cg_cuda_block *record,
                                   const struct cg_stream *stream) {
    const struct cg_queued_uses *uses = table_of(record);
    return !uses || uses->follower == stream;
}

/* Whatever the kernel touches through that pointer, the other work touches too. */
static bool covers(const struct cg_cuda_block *record, const struct cg_extent *extent,
                   const struct cg_extent *reach) {
    size_t gap = extent->pitch - extent->width;
    bool skips_only_padding = record->kind == CG_CUDA_PITCHED && !extent->has_slices &&
                              gap < cg_min(PITCH_ALIGNMENT, extent->width);
    return (!gap || skips_only_padding) && !extent->has_slices && extent->start <= reach->start &&
           extent->start + extent->span + gap >= reach->start + reach->span;
}

static bool conflict(const struct cg_cuda_block *record, const struct cg_queued_use *earlier,
                     const struct cg_queued_use *later) {
    if ((earlier->deed == CG_READS && later->deed == CG_READS) ||
        (earlier->is_kernel && later->is_kernel))
        return false;
    if (later->is_kernel)
        return covers(record, &earlier->extent, &later->extent);
    if (earlier->is_kernel) /* it may be waiting for that very word */
        return covers(record, &later->extent, &earlier->extent) &&
               (later->deed != CG_WRITES || later->extent.span > FLAG_BYTES);
    if (earlier->deed == CG_WRITES && later->deed == CG_WRITES && earlier->source == later->source)
        return false;
    return cg_extents_overlap(&earlier->extent, &later->extent);
}

static int worth_of(const struct cg_queued_use *use) {
    return use->deed == CG_ALLOCATES ? 0 : use->is_kernel ? 1 + (use->deed != CG_READS) : 3;
}

/* A copy makes the best evidence, and a later one is likelier to be pending. */
static bool is_better_rival(const struct cg_queued_use *one, const struct cg_queued_use *other) {
    return !other->stream || worth_of(one) > worth_of(other) ||
           (worth_of(one) == worth_of(other) && one->moment > other->moment);
}

bool cg_queued_uses_find(struct cg_cuda_block *record,
                         bool (*matches)(const struct cg_queued_use *use, const void *argument),
                         const void *argument, struct cg_queued_use *found) {
    struct cg_queued_uses *uses = table_of(record);
    if (!uses || !__atomic_load_n(&uses->occupied, __ATOMIC_RELAXED) || !hold(uses))
        return false;
    found->stream = NULL;
    for (uint32_t left = uses->owner == record ? uses->occupied : 0; left; left &= left - 1) {
        const struct cg_queued_use *use = &uses->slots[__builtin_ctz(left)];
        if (cg_order_is_complete(use->stream, use->moment))
            uses->occupied &= ~(left & -left);
        else if (matches(use, argument) && is_better_rival(use, found))
            *found = *use;
    }
    let_go(uses);
    return found->stream;
}

/* NCCL orders the collectives of a communicator, by events that it waits for within the call. */
static bool may_be_ordered_within(const struct cg_queued_use *earlier,
                                  const struct cg_queued_use *later) {
    return earlier->may_converse || later->may_converse ||
           (later->is_collective &&
            earlier->stream->work.latest[CG_WORK_GATE].call.moment >= earlier->moment);
}

void cg_queued_uses_check(const struct cg_call *call, struct cg_cuda_block *record,
                          const struct cg_queued_use *use) {
    struct cg_queued_uses *uses = table_of(record);
    if (!uses || !hold(uses))
        return;
    struct cg_queued_use rival;
    rival.stream = NULL;
    bool follows_all = true;
    bool is_unknown = false;
    for (uint32_t left = uses->owner == record ? uses->occupied : 0; left; left &= left - 1) {
        struct cg_queued_use *earlier = &uses->slots[__builtin_ctz(left)];
        if (earlier->stream == use->stream || earlier->follower == use->stream)
            continue;
        if (cg_order_is_complete(earlier->stream, earlier->moment)) {
            uses->occupied &= ~(left & -left);
            continue;
        }
        if (!conflict(record, earlier, use)) {
            follows_all = false;
            continue;
        }
        enum cg_precedence answer =
            cg_order_precedes(earlier->stream, earlier->moment, use->stream, CG_NEW_WORK);
        if (answer == CG_PRECEDES && use->deed == CG_WRITES &&
            covers(record, &use->extent, &earlier->extent))
            uses->occupied &= ~(left & -left); /* the write stands in for it */
        else if (answer == CG_PRECEDES)
            earlier->follower = use->stream;
        else if (answer == CG_MAY_PRECEDE || may_be_ordered_within(earlier, use))
            is_unknown = true;
        else if (is_better_rival(earlier, &rival))
            rival = *earlier;
        follows_all &= answer == CG_PRECEDES;
    }
    if (follows_all)
        CG_STORE(uses->follower, use->stream);
    let_go(uses);
    if (rival.stream)
        cg_stream_race_judge(call, record, &rival, use);
    else if (is_unknown)
        cg_count(CG_COUNT_UNKNOWN_ORDER);
}
