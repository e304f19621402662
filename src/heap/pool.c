#include "heap/pool.h"

#include "base/arena.h"
#include "base/lock.h"
#include "heap/region.h"

enum {
    FEWEST_MAPPED = 8,
    MOST_MAPPED = 128
};

static struct cg_span vacant = {.kind = CG_SPAN_VACANT};
static struct cg_plot *_Atomic newest;
static struct cg_lock lock;
static struct pool {
    struct cg_plot *resident, *discarded;
    size_t resident_count;
    uintptr_t unused, unused_end; /* of the latest mapping */
    size_t mapped_count;
} pool;

static void enter(void) {
    if (!cg_lock(&lock))
        pool = (struct pool){0};
}

static struct cg_plot *pop(struct cg_plot **list) {
    struct cg_plot *plot = *list;
    *list = plot->next;
    return plot;
}

static void push(struct cg_plot **list, struct cg_plot *plot) {
    plot->next = *list;
    *list = plot;
}

static bool map_more_locked(void) {
    size_t count = cg_min(cg_max(pool.mapped_count / 2, FEWEST_MAPPED), MOST_MAPPED);
    struct cg_region region;
    while (!cg_region_make(&region, count * CG_CHUNK_BYTES, CG_GRANULE_BYTES))
        if (!(count /= 2))
            return false;
    cg_span_assign(region.base, region.bytes, &vacant);
    pool.mapped_count += count;
    pool.unused = region.base;
    pool.unused_end = region.base + region.bytes;
    return true;
}

static struct cg_plot *take_locked(void) {
    if (pool.resident) {
        pool.resident_count--;
        return pop(&pool.resident);
    }
    if (pool.discarded)
        return pop(&pool.discarded);
    if (pool.unused == pool.unused_end && !map_more_locked())
        return NULL;
    struct cg_plot *plot = cg_arena_alloc(sizeof *plot);
    if (plot) {
        plot->base = pool.unused;
        pool.unused += CG_CHUNK_BYTES;
        plot->older = newest;
        newest = plot;
    }
    return plot;
}

struct cg_plot *cg_plots(void) {
    return newest;
}

struct cg_plot *cg_pool_take(void) {
    enter();
    struct cg_plot *plot = take_locked();
    cg_unlock(&lock);
    return plot;
}

void cg_pool_give(struct cg_plot *plot) {
    cg_span_assign(plot->base, CG_CHUNK_BYTES, &vacant);
    enter();
    push(&pool.resident, plot);
    pool.resident_count++;
    cg_unlock(&lock);
}

void cg_pool_trim(size_t kept_plots) {
    if (kept_plots && cg_regions_keep_pages)
        return;
    enter();
    while (pool.resident_count > kept_plots) {
        struct cg_plot *plot = take_locked();
        cg_unlock(&lock);
        cg_region_discard(plot->base, CG_CHUNK_BYTES);
        enter();
        push(&pool.discarded, plot);
    }
    cg_unlock(&lock);
}
