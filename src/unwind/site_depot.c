/* Stores each distinct stack once, for good. */
#include "unwind/site.h"

#include "base/arena.h"
#include "os/os.h"
#include "unwind/python.h"

enum {
    BUCKET_BITS = 16,
    PAIR_BITS = 14,
    SHELF_SITES = 4096,
    SITE_LIMIT = 1 << CG_SITE_BITS,
    /* Deep stacks stop short of the limit, so that a full store can still name single lines. */
    DEEP_SITE_LIMIT = SITE_LIMIT - SITE_LIMIT / 16,
    DEEP_FRAME_LIMIT = 8 << 20
};

/* One with Python frames has two words: its native site and its Python stack. */
struct stack {
    struct stack *next;
    cg_site site;
    uint16_t count;
    bool is_mixed;
    uintptr_t frames[];
};

struct shelf {
    const struct stack *_Atomic stacks[SHELF_SITES];
};

static struct stack *_Atomic buckets[1 << BUCKET_BITS];
static void *_Atomic shelves[SITE_LIMIT / SHELF_SITES];
static _Atomic cg_site last_site;
static _Atomic size_t stored_frames;

CG_INLINE struct stack *_Atomic *bucket_of(const uintptr_t *frames, size_t count) {
    uint64_t key = 0;
    for (size_t i = 0; i < count; i++)
        key = (key << 7 | key >> 57) + frames[i];
    return &buckets[cg_hash_bits(key ^ key >> 32, BUCKET_BITS)];
}

CG_INLINE cg_site search(const struct stack *stack, const uintptr_t *frames, size_t count,
                         bool is_mixed) {
    for (; stack; stack = stack->next) {
        if (stack->count != count || stack->is_mixed != is_mixed)
            continue;
        size_t same = 0;
        while (same < count && stack->frames[same] == frames[same])
            same++;
        if (same == count)
            return stack->site;
    }
    return 0;
}

static bool has_room(cg_site site, size_t count) {
    if (count == 1)
        return site < SITE_LIMIT;
    return site < DEEP_SITE_LIMIT && atomic_load(&stored_frames) < DEEP_FRAME_LIMIT;
}

static struct stack *store(const uintptr_t *frames, size_t count, bool is_mixed) {
    cg_site last = atomic_load(&last_site);
    do {
        if (!has_room(last + 1, count))
            return NULL;
    } while (!atomic_compare_exchange_weak(&last_site, &last, last + 1));
    struct shelf *shelf = cg_pages_map_once(&shelves[(last + 1) / SHELF_SITES], sizeof *shelf);
    struct stack *stack = shelf ? cg_arena_alloc(sizeof *stack + count * sizeof *frames) : NULL;
    if (!stack)
        return NULL;
    stack->site = last + 1;
    stack->count = count;
    stack->is_mixed = is_mixed;
    for (size_t i = 0; i < count; i++)
        stack->frames[i] = frames[i];
    atomic_fetch_add(&stored_frames, count);
    atomic_store(&shelf->stacks[stack->site % SHELF_SITES], stack);
    return stack;
}

/* Of two threads that add one stack at once, the loser leaves its number unused. */
static CG_COLD cg_site add(const uintptr_t *frames, size_t count, bool is_mixed) {
    struct stack *stack = store(frames, count, is_mixed);
    if (!stack)
        return 0;
    struct stack *_Atomic *bucket = bucket_of(frames, count);
    stack->next = atomic_load(bucket);
    do {
        cg_site rival = search(stack->next, frames, count, is_mixed);
        if (rival)
            return rival;
    } while (!atomic_compare_exchange_weak(bucket, &stack->next, stack));
    return stack->site;
}

CG_INLINE cg_site intern(const uintptr_t *frames, size_t count, bool is_mixed) {
    cg_site site = search(atomic_load(bucket_of(frames, count)), frames, count, is_mixed);
    return CG_LIKELY(site) ? site : add(frames, count, is_mixed);
}

cg_site cg_site_intern(const uintptr_t *frames, size_t count) {
    if (!count)
        return 0;
    cg_site site = intern(frames, cg_min(count, CG_SITE_MAX_FRAMES), false);
    return site ? site : cg_site_of_pc(frames[0]);
}

cg_site cg_site_of_pc(uintptr_t return_address) {
    return intern(&return_address, 1, false);
}

/* The latest pairs, each in one word: most of its hash, and its site. The stores behind them would
 * cost four misses of the processor's cache. */
static _Atomic uint64_t pairs[1 << PAIR_BITS];

CG_INLINE uint64_t hash_of_pair(cg_site site, uint64_t python) {
    return python + cg_hash_bits(site, 64);
}

static CG_NOINLINE cg_site learn_pair(cg_site site, size_t depth) {
    uint64_t python = cg_python_stack(depth, true);
    cg_site mixed = python ? intern((const uintptr_t[]){site, python}, 2, true) : site;
    uint64_t hash = hash_of_pair(site, python);
    if (mixed)
        CG_STORE(pairs[hash % CG_COUNT(pairs)], cg_align_down(hash, SITE_LIMIT) | mixed);
    else
        cg_python_has_dropped = true;
    return mixed ? mixed : site;
}

cg_site cg_site_with_python(cg_site site, size_t depth) {
    uint64_t python = site ? cg_python_stack(depth, false) : 0;
    if (!python)
        return site;
    uint64_t hash = hash_of_pair(site, python);
    uint64_t mixed = pairs[hash % CG_COUNT(pairs)] ^ cg_align_down(hash, SITE_LIMIT);
    return CG_LIKELY(mixed && mixed < SITE_LIMIT) ? (cg_site)mixed : learn_pair(site, depth);
}

static const struct stack *stack_of(cg_site site) {
    struct shelf *shelf = site < SITE_LIMIT ? atomic_load(&shelves[site / SHELF_SITES]) : NULL;
    return shelf ? atomic_load(&shelf->stacks[site % SHELF_SITES]) : NULL;
}

uint64_t cg_site_python(cg_site site) {
    const struct stack *stack = stack_of(site);
    return stack && stack->is_mixed ? stack->frames[1] : 0;
}

cg_site cg_site_native(cg_site site) {
    const struct stack *stack = stack_of(site);
    return stack && stack->is_mixed ? (cg_site)stack->frames[0] : site;
}

size_t cg_site_frames(cg_site site, const uintptr_t **frames) {
    const struct stack *stack = stack_of(cg_site_native(site));
    *frames = stack ? stack->frames : NULL;
    return stack ? stack->count : 0;
}

cg_site cg_site_limit(void) {
    return atomic_load(&last_site) + 1;
}
