#include "heap/slots.h"

#include "base/lock.h"
#include "heap/evidence.h"
#include "heap/small.h"
#include "memory/guard.h"

enum {
    LEAD = -1,        /* stands for the guard before a chunk's first slot */
    CONFIRMATIONS = 8 /* a record's turn wraps round, so one look may deceive */
};

/* A slot at one moment. */
struct view {
    struct cg_chunk *chunk;
    const struct cg_class *class;
    long index;
    uint32_t tenancy;
    uint64_t record;
    uintptr_t start;
    struct cg_damage damage;
};

static bool is_current(const struct view *view) {
    atomic_thread_fence(memory_order_acquire);
    return (view->index == LEAD ||
            cg_record_load(&view->chunk->records[view->index]) == view->record) &&
           view->chunk->tenancy == view->tenancy;
}

CG_INLINE bool look(struct cg_chunk *chunk, long index, struct view *view) {
    view->chunk = chunk;
    view->index = index;
    view->tenancy = chunk->tenancy;
    long carved = chunk->carved;
    if (!carved || index >= carved)
        return false;
    view->record = index == LEAD ? 0 : cg_record_load(&chunk->records[index]);
    view->class = chunk->class;
    view->start = chunk->first + index * (long)view->class->stride;
    return chunk->tenancy == view->tenancy;
}

static bool look_at_block(struct cg_chunk *chunk, long index, struct view *view) {
    return look(chunk, index, view) && view->record;
}

static uintptr_t block_end(const struct view *view) {
    return view->start + cg_record_size(view->record);
}

static uintptr_t slot_end(const struct view *view) {
    return view->start + view->class->stride;
}

CG_INLINE void describe(const struct view *view, struct cg_block *block) {
    const struct cg_class *class = view->class;
    const uint64_t site_mask = (1 << CG_SITE_BITS) - 1;
    size_t size = cg_record_size(view->record);
    size_t back = cg_class_back_guard(class, size);
    if (size + back + class->front_guard_bytes == class->stride)
        back += class->front_guard_bytes;
    *block = (struct cg_block){.start = view->start,
                               .size = size,
                               .space = CG_SPACE_HEAP,
                               .is_freed = !(view->record & CG_RECORD_LIVE),
                               .front_guard_bytes = class->front_guard_bytes,
                               .back_guard_bytes = back,
                               .allocated = cg_record_allocated(view->record),
                               .freed = view->record >> CG_RECORD_FREED_SHIFT & site_mask};
}

bool cg_slots_block(struct cg_chunk *chunk, size_t index, struct cg_block *block) {
    struct view view;
    if (!look_at_block(chunk, (long)index, &view))
        return false;
    describe(&view, block);
    return true;
}

static CG_NOINLINE bool find_nearest(struct cg_chunk *chunk, uintptr_t address,
                                     struct cg_block *block) {
    uintptr_t first = chunk->first;
    if (!chunk->carved ||
        address + CG_CLASS_PAGE_BYTES - first > chunk->class->chunk_bytes + CG_CLASS_PAGE_BYTES)
        return false;
    long index = address < first ? LEAD : (long)cg_chunk_index(chunk, address - first);
    struct view left, right;
    bool has_left = look_at_block(chunk, index, &left) && address - left.start < left.class->stride;
    if (has_left && address <= block_end(&left)) {
        describe(&left, block);
        return true;
    }
    bool has_right = look_at_block(chunk, index + 1, &right) &&
                     right.start - address <=
                         (has_left ? address - block_end(&left) : right.class->front_guard_bytes);
    if (has_right || has_left)
        describe(has_right ? &right : &left, block);
    return has_right || has_left;
}

bool cg_slots_find(struct cg_chunk *chunk, uintptr_t address, struct cg_block *block) {
    struct view view;
    if (CG_UNLIKELY(!look(chunk, (long)cg_chunk_index(chunk, address - chunk->first), &view) ||
                    address - view.start >= cg_record_size(view.record)))
        return find_nearest(chunk, address, block);
    describe(&view, block);
    return true;
}

/* Returns how many zones there are: at most three. */
static size_t zones_of(const struct view *view, struct cg_zone *zones) {
    const struct cg_class *class = view->class;
    size_t count = 0;
    if (view->index != LEAD && !(view->record & CG_RECORD_LIVE))
        zones[count++] = (struct cg_zone){view->start, cg_filled_bytes(class, view->record),
                                          class->is_paged, true};
    if (view->record) {
        size_t size = cg_record_size(view->record);
        zones[count++] = (struct cg_zone){view->start + size, cg_class_back_guard(class, size),
                                          class->is_paged && size < class->capacity, false};
    }
    zones[count++] = (struct cg_zone){slot_end(view) - class->front_guard_bytes,
                                      class->front_guard_bytes, false, false};
    return count;
}

static bool is_damaged(struct cg_chunk *chunk, long index, struct view *view) {
    if (!look(chunk, index, view))
        return false;
    struct cg_zone zones[3];
    size_t count = zones_of(view, zones);
    for (int round = 0; round < CONFIRMATIONS; round++) {
        view->damage.first = 0;
        for (size_t i = 0; i < count; i++)
            cg_zone_inspect(&zones[i], &view->damage);
        if (!view->damage.first || !is_current(view))
            return false;
    }
    return true;
}

static void repair(const struct view *view) {
    struct cg_zone zones[3];
    size_t count = zones_of(view, zones);
    for (size_t i = 0; i < count && is_current(view); i++)
        cg_zone_repair(&zones[i]);
}

static bool is_entered_from_below(const struct view *view) {
    struct cg_zone zones[3];
    zones_of(view, zones);
    return view->damage.first - zones[0].start < CG_EDGE_BYTES;
}

static bool is_left_upwards(const struct view *view) {
    return slot_end(view) - view->damage.last <= CG_EDGE_BYTES;
}

/* The nearest chunk in use, up or down, within the same fences. */
static struct cg_chunk *neighbour_of(const struct cg_chunk *chunk, long direction) {
    for (uintptr_t at = chunk->first;;) {
        at += direction * CG_GRANULE_BYTES;
        struct cg_span *span = cg_span_at(at);
        if (!span || span->kind == CG_SPAN_LARGE)
            return NULL;
        if (span->kind == CG_SPAN_CHUNK && span != &chunk->span)
            return (struct cg_chunk *)span;
    }
}

/* These two follow a run of damage by one slot, if it goes on. */
static bool step_down(struct view *view) {
    struct cg_chunk *chunk = view->index == LEAD ? neighbour_of(view->chunk, -1) : view->chunk;
    struct view below;
    if (!chunk || !is_entered_from_below(view) ||
        !is_damaged(chunk, (view->index == LEAD ? (long)chunk->carved : view->index) - 1, &below) ||
        !is_left_upwards(&below))
        return false;
    *view = below;
    return true;
}

static bool step_up(struct view *view) {
    bool is_last = view->index + 1 >= (long)view->chunk->carved;
    struct cg_chunk *chunk = is_last ? neighbour_of(view->chunk, 1) : view->chunk;
    struct view above;
    if (!chunk || !is_left_upwards(view) ||
        !is_damaged(chunk, is_last ? LEAD : view->index + 1, &above) ||
        !is_entered_from_below(&above))
        return false;
    *view = above;
    return true;
}

/* Whether one word is all the guard between this block and the next. */
static bool is_tight(const struct view *left) {
    return slot_end(left) - block_end(left) == CG_TINY_FRONT_GUARD;
}

/* Whether damage in the gap between two blocks came from the second. */
static bool is_underrun(const struct view *left, const struct view *right) {
    if (left->damage.first < block_end(left))
        return false;
    size_t past_left = left->damage.first - block_end(left);
    size_t before_right = right->start - 1 - left->damage.last;
    bool is_left_live = left->record & CG_RECORD_LIVE;
    bool is_right_live = right->record & CG_RECORD_LIVE;
    if (is_left_live != is_right_live && (is_tight(left) || (past_left && before_right)))
        return is_right_live;
    return before_right < past_left;
}

static struct view culprit_of(const struct view *origin) {
    struct view other;
    bool has_right = look_at_block(origin->chunk, origin->index + 1, &other);
    if (origin->record)
        return has_right && is_underrun(origin, &other) ? other : *origin;
    if (has_right && other.start - origin->damage.last <= origin->class->stride / 2)
        return other;
    for (long index = origin->index - 1; index >= 0; index--)
        if (look_at_block(origin->chunk, index, &other))
            return other;
    for (long index = origin->index + 1; look(origin->chunk, index, &other); index++)
        if (other.record)
            return other;
    return *origin;
}

/* The other block that a store into a one-word guard may have been meant for, or 0. */
static cg_site neighbour_across(const struct view *origin, const struct view *culprit) {
    struct view right;
    if (!(origin->record & CG_RECORD_LIVE) || !is_tight(origin) ||
        !look(origin->chunk, origin->index + 1, &right) || !(right.record & CG_RECORD_LIVE))
        return 0;
    struct cg_block neighbour;
    describe(culprit->index == origin->index ? &right : origin, &neighbour);
    return neighbour.allocated;
}

static void blame_and_repair(struct view *view, struct cg_heap_damage *found) {
    while (step_down(view)) {
    }
    struct view culprit = culprit_of(view);
    describe(&culprit, &found->block);
    found->damage = view->damage;
    found->damage.neighbour = neighbour_across(view, &culprit);
    if (found->block.is_freed)
        found->damage.sample_bytes = 0;
    do {
        repair(view);
        found->damage.last = view->damage.last;
    } while (step_up(view));
    if (found->damage.last - found->damage.first >= CG_TINY_FRONT_GUARD)
        found->damage.neighbour = 0;
}

/* The lock keeps two threads from reporting the same damage. */
static CG_COLD bool investigate(struct view *view, struct cg_heap_damage *found) {
    static struct cg_lock lock;
    cg_lock(&lock);
    bool is_still_damaged = is_damaged(view->chunk, view->index, view);
    if (is_still_damaged)
        blame_and_repair(view, found);
    cg_unlock(&lock);
    return is_still_damaged;
}

static CG_NOINLINE bool check_zones(struct cg_chunk *chunk, size_t index,
                                    struct cg_heap_damage *found) {
    struct view view;
    if (!look(chunk, (long)index, &view))
        return false;
    size_t front = view.class->front_guard_bytes;
    if (!cg_guard_is_whole(view.start - front, front) &&
        is_damaged(chunk, (long)index - 1, &view) && investigate(&view, found))
        return true;
    return is_damaged(chunk, (long)index, &view) && investigate(&view, found);
}

CG_NOINLINE bool cg_slots_guards_are_whole(const struct cg_class *class, uintptr_t start,
                                           size_t size) {
    size_t front = class->front_guard_bytes;
    size_t back = cg_class_back_guard(class, size);
    uintptr_t next_front = start + class->stride - front;
    if (!cg_guard_is_whole(start - front, front))
        return false;
    if (start + size + back == next_front)
        return cg_guard_is_whole(start + size, back + front);
    return cg_guard_is_whole(start + size, back) && cg_guard_is_whole(next_front, front);
}

/* A paged block's back guard may lie in a page that the program has protected. */
CG_INLINE bool is_live_and_whole(const struct view *view) {
    size_t size = cg_record_size(view->record);
    size_t stride = view->class->stride;
    if (!(view->record & CG_RECORD_LIVE))
        return false;
    if (stride - size <= CG_TINY_END_BYTES)
        return cg_tiny_guards_are_whole(view->start, stride, size);
    const struct cg_class *class = view->class;
    if (class->front_guard_bytes == CG_SMALL_GAP / 2 && stride - size <= CG_SMALL_END_BYTES)
        return cg_small_guards_are_whole(view->start, stride, size);
    return (!class->is_paged || size == class->capacity) &&
           cg_slots_guards_are_whole(class, view->start, size);
}

CG_HOT uintptr_t cg_slots_sound_block_around(struct cg_chunk *chunk, uintptr_t start,
                                             size_t bytes) {
    struct view view;
    if (!look(chunk, (long)cg_chunk_index(chunk, start - chunk->first), &view))
        return 0;
    size_t size = cg_record_size(view.record), offset = start - view.start;
    return offset < size && bytes <= size - offset && is_live_and_whole(&view) ? view.start : 0;
}

bool cg_slots_check(struct cg_chunk *chunk, size_t index, struct cg_heap_damage *found) {
    struct view view;
    if (index >= chunk->carved || !look(chunk, (long)index, &view) ||
        CG_LIKELY(is_live_and_whole(&view)))
        return false;
    return check_zones(chunk, index, found);
}

void cg_slots_verify(uintptr_t start, cg_site site) {
    struct cg_span *span = cg_span_at(start);
    if (span->kind != CG_SPAN_CHUNK)
        return;
    struct cg_chunk *chunk = (struct cg_chunk *)span;
    size_t index = cg_chunk_index(chunk, start - chunk->first);
    struct cg_heap_damage found;
    for (int side = 0; side < 2; side++)
        if (cg_slots_check(chunk, index, &found))
            cg_tell_damage(&found, site);
}
