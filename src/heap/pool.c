#include "heap/pool.h"

#include "base/arena.h"
#include "base/lock.h"
#include "heap/region.h"
#include "os/os.h"
#include <string.h>
#include <sys/mman.h>

enum {
    SMALLEST_AREA = 4 * CG_MIB,
    USUAL_AREA = 64 * CG_MIB
};

enum granule {
    FRESH,     /* idle, and reads as zero */
    DISCARDED, /* the same, after use */
    DIRTY,     /* idle, with its pages */
    TAKEN
};

struct cg_area {
    struct cg_area *next; /* oldest first */
    struct pool *pool;
    uintptr_t base;
    size_t count;
    size_t first_idle, longest_run; /* bounds, from below and from above */
    size_t run_alignment;           /* the second holds for runs with at least this alignment */
    size_t dirty_count;
    bool is_huge;
    uint8_t granules[];
};

static struct pool {
    _Alignas(64) struct cg_lock lock;
    struct cg_area *areas;
    size_t mapped_bytes;
    _Atomic size_t taken_count, dirty_count;
    _Atomic size_t regretted_count; /* were discarded, and then needed again */
} pools[CG_POOLS];

static struct cg_span vacant = {.kind = CG_SPAN_VACANT};
_Atomic size_t cg_pool_idle_bytes = 16 * CG_MIB;

/* A holder that was cut short can have lost granules, but has handed none out twice. */
static void enter(struct pool *pool) {
    if (cg_lock(&pool->lock))
        return;
    for (struct cg_area *area = pool->areas; area; area = area->next) {
        area->first_idle = 0;
        area->longest_run = area->count;
    }
}

static void set_locked(struct cg_area *area, size_t first, size_t count, enum granule state) {
    struct pool *pool = area->pool;
    size_t dirty = state == DIRTY ? count : 0;
    size_t taken = state == TAKEN ? count : 0;
    for (size_t i = first; i < first + count; i++) {
        dirty -= area->granules[i] == DIRTY;
        taken -= area->granules[i] == TAKEN;
        area->granules[i] = state;
    }
    area->dirty_count += dirty;
    CG_STORE(pool->dirty_count, pool->dirty_count + dirty);
    CG_STORE(pool->taken_count, pool->taken_count + taken);
    if (state == TAKEN)
        return;
    area->first_idle = cg_min(area->first_idle, first);
    area->longest_run = area->count;
}

/* The process needs new pages elsewhere, so the pool has less claim to its idle ones. */
static void make_way(struct pool *pool, size_t needed_count) {
    size_t regretted = cg_min(pool->regretted_count, (pool->taken_count + pool->dirty_count) / 2);
    CG_STORE(pool->regretted_count, regretted - cg_min(regretted, needed_count));
}

/* Returns how many of the granules lie before the last dirty one's end. */
static size_t take_locked(struct cg_area *area, size_t first, size_t count) {
    size_t dirty_end = 0;
    size_t fresh_count = 0;
    for (size_t i = 0; i < count; i++) {
        fresh_count += area->granules[first + i] == FRESH;
        if (area->granules[first + i] == DISCARDED)
            area->pool->regretted_count++;
        if (area->granules[first + i] == DIRTY)
            dirty_end = i + 1;
    }
    set_locked(area, first, count, TAKEN);
    for (struct pool *other = pools; other < pools + CG_POOLS && fresh_count; other++)
        if (other != area->pool)
            make_way(other, fresh_count);
    return dirty_end;
}

static bool may_begin_run(const struct cg_area *area, size_t index, size_t alignment) {
    return ((area->base + (index + 1) * CG_GRANULE_BYTES) & (alignment - 1)) == 0;
}

/* Returns the first granule of the lowest idle run of that length, or the area's count. What will
 * grow gets the run with the most pages. */
static size_t find_run_locked(struct cg_area *area, size_t wanted, size_t alignment,
                              bool will_grow) {
    if (area->longest_run < wanted && area->run_alignment <= alignment)
        return area->count;
    while (area->first_idle < area->count && area->granules[area->first_idle] == TAKEN)
        area->first_idle++;
    size_t best = area->count;
    size_t best_dirty = 0;
    size_t longest = 0;
    for (size_t i = area->first_idle, run = 0, dirty = 0; i < area->count; i++) {
        bool is_in_run = area->granules[i] != TAKEN && (run || may_begin_run(area, i, alignment));
        run = is_in_run ? run + 1 : 0;
        dirty = run ? dirty + (area->granules[i] == DIRTY) : 0;
        longest = cg_max(longest, run);
        if (run < wanted || (best < area->count && dirty <= best_dirty))
            continue;
        best = i + 1 - run;
        best_dirty = dirty;
        if (!will_grow)
            return best;
    }
    area->longest_run = longest;
    area->run_alignment = alignment;
    return best;
}

static struct cg_area *map_area_locked(struct pool *pool, size_t least_bytes, size_t alignment) {
    size_t bytes = cg_align_up(cg_max(pool->mapped_bytes / 2, SMALLEST_AREA), CG_GRANULE_BYTES);
    bytes = cg_max(pool == &pools[CG_POOL_OF_BLOCKS] ? USUAL_AREA : cg_min(bytes, USUAL_AREA),
                   cg_align_up(least_bytes + least_bytes / 4, CG_GRANULE_BYTES));
    struct cg_region region;
    while (!cg_region_make(&region, bytes, alignment)) {
        if (bytes == least_bytes)
            return NULL;
        bytes = cg_max(cg_align_down(bytes / 2, CG_GRANULE_BYTES), least_bytes);
    }
    size_t count = bytes / CG_GRANULE_BYTES;
    struct cg_area *area = cg_arena_alloc(sizeof *area + count);
    if (!area)
        return NULL;
    *area =
        (struct cg_area){.pool = pool, .base = region.base, .count = count, .longest_run = count};
    cg_span_assign(region.base, bytes, (uintptr_t)&vacant);
    /* A small program never needs a second area. */
    area->is_huge = pool == &pools[CG_POOL_OF_SMALL_CHUNKS] && pool->mapped_bytes;
    if (area->is_huge)
        cg_pages_prefer_huge((void *)region.base, bytes, true);
    pool->mapped_bytes += bytes;
    return area;
}

bool cg_pool_take(enum cg_pool which, struct cg_plot *plot, struct cg_wish wish) {
    size_t bytes = cg_align_up(wish.bytes, CG_GRANULE_BYTES);
    struct pool *pool = &pools[which];
    size_t wanted = bytes / CG_GRANULE_BYTES;
    size_t alignment = cg_max(wish.alignment, CG_GRANULE_BYTES);
    size_t first = 0;
    struct cg_area **link = &pool->areas;
    enter(pool);
    for (; *link; link = &(*link)->next)
        if ((first = find_run_locked(*link, wanted, alignment, wish.will_grow)) < (*link)->count)
            break;
    if (!*link) {
        *link = map_area_locked(pool, bytes, alignment);
        first = 0;
    }
    struct cg_area *area = *link;
    size_t dirty_end = area ? take_locked(area, first, wanted) : 0;
    cg_unlock(&pool->lock);
    if (!area)
        return false;
    *plot = (struct cg_plot){area, area->base + first * CG_GRANULE_BYTES, bytes};
    memset((void *)plot->base, 0, cg_min(wish.zeroed_bytes, dirty_end * CG_GRANULE_BYTES));
    return true;
}

static size_t index_of(const struct cg_area *area, uintptr_t address) {
    return (address - area->base) / CG_GRANULE_BYTES;
}

void cg_pool_give(const struct cg_plot *plot) {
    struct cg_area *area = plot->area;
    cg_span_assign(plot->base, plot->bytes, (uintptr_t)&vacant);
    enter(area->pool);
    set_locked(area, index_of(area, plot->base), plot->bytes / CG_GRANULE_BYTES, DIRTY);
    cg_unlock(&area->pool->lock);
}

bool cg_pool_resize(struct cg_plot *plot, size_t bytes) {
    struct cg_area *area = plot->area;
    if (bytes < plot->bytes)
        cg_pool_give(&(struct cg_plot){area, plot->base + bytes, plot->bytes - bytes});
    if (bytes > plot->bytes) {
        size_t first = index_of(area, plot->base + plot->bytes);
        size_t count = (bytes - plot->bytes) / CG_GRANULE_BYTES;
        enter(area->pool);
        bool fits = count <= area->count - first && !memchr(&area->granules[first], TAKEN, count);
        if (fits)
            take_locked(area, first, count);
        cg_unlock(&area->pool->lock);
        if (!fits)
            return false;
        cg_span_assign(plot->base + plot->bytes, bytes - plot->bytes, cg_span_entry_at(plot->base));
    }
    plot->bytes = bytes;
    return true;
}

/* The highest pages go, since they are the last to be taken again. */
static void discard_locked(struct cg_area *area, size_t kept_count) {
    struct pool *pool = area->pool;
    if (area->is_huge) /* or the kernel would fill the gaps again */
        cg_pages_prefer_huge((void *)area->base, area->count * CG_GRANULE_BYTES, false);
    area->is_huge = false;
    for (size_t end = area->count; end && area->dirty_count && pool->dirty_count > kept_count;) {
        size_t first = end;
        while (first && area->granules[first - 1] == DIRTY &&
               end - first < pool->dirty_count - kept_count)
            first--;
        if (first == end) {
            end--;
            continue;
        }
        set_locked(area, first, end - first, TAKEN);
        cg_unlock(&pool->lock);
        bool is_clean = cg_region_discard(area->base + first * CG_GRANULE_BYTES,
                                          (end - first) * CG_GRANULE_BYTES);
        enter(pool);
        set_locked(area, first, end - first, is_clean ? DISCARDED : DIRTY);
        end = first;
    }
}

static void trim(struct pool *pool, size_t needed_bytes) {
    if (needed_bytes)
        make_way(pool, needed_bytes / CG_GRANULE_BYTES);
    size_t allowed =
        cg_pool_idle_bytes / CG_GRANULE_BYTES + pool->taken_count / 4 + 2 * pool->regretted_count;
    if (needed_bytes == SIZE_MAX)
        allowed = 0;
    if (pool->dirty_count <= allowed)
        return;
    /* Well below the allowance, so that the next frees make no system call. */
    size_t kept_count = allowed - allowed / 4;
    size_t spared = 0;
    enter(pool);
    for (struct cg_area *area = pool->areas; area; area = area->next) {
        size_t before = area->dirty_count;
        size_t own_share = cg_min(before, kept_count - spared);
        if (before > own_share)
            discard_locked(area, pool->dirty_count - (before - own_share));
        spared += own_share;
    }
    cg_unlock(&pool->lock);
}

void cg_pools_trim(size_t needed_bytes) {
    for (struct pool *pool = pools; pool < pools + CG_POOLS; pool++)
        trim(pool, needed_bytes);
}

bool cg_pools_have_holes(void) {
    for (struct pool *pool = pools; pool < pools + CG_POOLS; pool++)
        for (const struct cg_area *area = pool->areas; area; area = area->next)
            if (cg_pages_have_holes(area->base, area->count * CG_GRANULE_BYTES))
                return true;
    return false;
}

void cg_pools_fill_holes(void) {
    for (struct pool *pool = pools; pool < pools + CG_POOLS; pool++)
        for (const struct cg_area *area = pool->areas; area; area = area->next)
            cg_pages_fill_holes(area->base, area->count * CG_GRANULE_BYTES, PROT_READ | PROT_WRITE);
}
