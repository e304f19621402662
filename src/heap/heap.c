/* Look-ups and sweeps, over both kinds of span. */
#include "heap/heap.h"

#include "heap/cache.h"
#include "heap/large_span.h"
#include "heap/sites.h"
#include "heap/slots.h"
#include "os/os.h"
#include "os/page_map.h"

static _Atomic bool are_chunks_wiped_in_child;
/* In a forked child with none of its own: a page that it still shares is one that it has not
 * written. */
static _Atomic bool shares_only_with_parent;

static struct cg_chunk *as_chunk(struct cg_span *span) {
    return span && span->kind == CG_SPAN_CHUNK ? (struct cg_chunk *)span : NULL;
}

static struct cg_large *as_large(struct cg_span *span) {
    return span && span->kind == CG_SPAN_LARGE ? (struct cg_large *)span : NULL;
}

CG_HOT uintptr_t cg_heap_sound_block_around(uintptr_t start, size_t bytes) {
    struct cg_span *span = cg_span_at(start);
    if (as_chunk(span))
        return cg_slots_sound_block_around(as_chunk(span), start, bytes);
    return as_large(span) ? cg_large_sound_block_around(as_large(span), start, bytes) : 0;
}

static CG_NOINLINE bool find_large(struct cg_large *large, uintptr_t address,
                                   struct cg_block *block) {
    return cg_large_block(large, block) &&
           (large->owns_fences || (address >= block->start - block->front_guard_bytes &&
                                   address < cg_block_end(block) + block->back_guard_bytes));
}

bool cg_heap_find(uintptr_t address, struct cg_block *block) {
    struct cg_span *span = cg_span_at(address);
    if (as_chunk(span))
        return cg_slots_find(as_chunk(span), address, block);
    return as_large(span) && find_large(as_large(span), address, block);
}

struct cg_page_trap *cg_heap_trap_near(uintptr_t address) {
    struct cg_large *large = as_large(cg_span_at(address));
    return large ? &large->trap : NULL;
}

void cg_heap_spare_no_cost(void) {
    cg_sites_keep_stacks();
    cg_regions_allow_many();
}

void cg_heap_mark(uintptr_t address) {
    struct cg_span *span = cg_span_at(address);
    if (as_large(span))
        cg_large_mark(as_large(span));
    struct cg_chunk *chunk = as_chunk(span);
    size_t index = chunk ? cg_chunk_index(chunk, (uint32_t)(address - chunk->first)) : 0;
    cg_record *record = chunk && index < chunk->carved ? &chunk->records[index] : NULL;
    uint64_t value = record ? cg_record_load(record) : 0;
    if ((value & CG_RECORD_FLAGS) == CG_RECORD_LIVE)
        atomic_compare_exchange_strong(record, &value, value | CG_RECORD_MARKED);
}

static size_t blocks_in(struct cg_span *span) {
    return as_chunk(span) ? as_chunk(span)->carved : 1;
}

static bool check_one(struct cg_span *span, size_t index, struct cg_heap_damage *found) {
    return as_chunk(span) ? cg_slots_check(as_chunk(span), index, found)
                          : as_large(span) && cg_large_check(as_large(span), found);
}

bool cg_heap_check(const struct cg_block *block, struct cg_heap_damage *found) {
    struct cg_span *span = cg_span_at(block->start);
    struct cg_chunk *chunk = as_chunk(span);
    return check_one(span, chunk ? cg_chunk_index(chunk, block->start - chunk->first) : 0, found);
}

bool cg_heap_check_some(size_t blocks, struct cg_heap_damage *found) {
    /* Threads that race for the position only repeat or skip a few blocks of this round. */
    static struct cg_span *_Atomic next_span;
    static _Atomic size_t next_index;
    struct cg_span *span = atomic_load_explicit(&next_span, memory_order_acquire);
    size_t index = atomic_load_explicit(&next_index, memory_order_relaxed);
    bool is_damaged = false;
    for (; blocks && !is_damaged; blocks--) {
        if (!span || index >= blocks_in(span)) {
            span = span && span->older ? span->older : cg_spans();
            index = 0;
        }
        is_damaged = check_one(span, index++, found);
    }
    atomic_store_explicit(&next_span, span, memory_order_release);
    atomic_store_explicit(&next_index, index, memory_order_relaxed);
    return is_damaged;
}

static size_t effort_of_block_in(struct cg_span *span) {
    enum {
        SYSTEM_CALL = 64,
        BYTES_AN_EFFORT = 128
    };
    const struct cg_chunk *chunk = as_chunk(span);
    if (!chunk)
        return SYSTEM_CALL;
    const struct cg_class *class = chunk->carved ? chunk->class : NULL;
    return class ? cg_min(1 + class->stride / BYTES_AN_EFFORT, SYSTEM_CALL) : 1;
}

bool cg_heap_check_slice(size_t effort, struct cg_heap_damage *found) {
    static struct cg_span *span;
    static size_t index;
    span = span ? span : cg_spans();
    for (size_t spent = 0; span && spent < effort;) {
        spent += effort_of_block_in(span);
        if (check_one(span, index, found))
            return true;
        if (++index >= blocks_in(span)) {
            span = span->older;
            index = 0;
        }
    }
    return false;
}

static bool is_as_inherited(struct cg_page_map *map, const struct cg_chunk *chunk) {
    return chunk && chunk->carved &&
           cg_page_map_shows_shared(map, cg_align_down(chunk->first, CG_GRANULE_BYTES),
                                    chunk->class->chunk_bytes);
}

bool cg_heap_check_all(struct cg_heap_damage *found) {
    struct cg_page_map map;
    bool is_damaged = false;
    cg_page_map_open(&map, shares_only_with_parent);
    for (struct cg_span *span = cg_spans(); span && !is_damaged; span = span->older)
        if (!is_as_inherited(&map, as_chunk(span)))
            for (size_t index = 0; index < blocks_in(span) && !is_damaged; index++)
                is_damaged = check_one(span, index, found);
    cg_page_map_close(&map);
    return is_damaged;
}

void cg_heap_keep_idle(size_t bytes) {
    if (bytes > cg_pool_idle_bytes)
        cg_pool_idle_bytes = bytes;
}

void cg_heap_trim(void) {
    cg_large_release_freed(0);
    cg_caches_trim();
    cg_chunks_trim();
    cg_pools_trim(SIZE_MAX);
}

void cg_heap_expect(enum cg_page_change change, uintptr_t start, size_t bytes) {
    struct cg_span *span = cg_span_at(start);
    if (as_large(span))
        cg_large_expect(as_large(span), change, start, cg_align_up(start + bytes, cg_page_size()));
    else if (span && change == CG_PAGES_WIPED_IN_CHILD)
        are_chunks_wiped_in_child = true;
}

void cg_heap_in_parent(void) {
    shares_only_with_parent = false;
}

/* The quick paths cannot afford to ask what is missing, so a chunk gets new pages and guards. */
void cg_heap_after_fork(void) {
    bool may_lack_pages = are_chunks_wiped_in_child || cg_pools_have_holes();
    shares_only_with_parent = true;
    for (struct cg_span *span = cg_spans(); span; span = span->older) {
        struct cg_chunk *chunk = as_chunk(span);
        if (!chunk)
            cg_large_after_fork(as_large(span));
        else if (may_lack_pages && chunk->carved)
            chunk->has_lost_pages = are_chunks_wiped_in_child ||
                                    cg_pages_have_holes(chunk->plot.base, chunk->plot.bytes);
    }
    /* A repair follows damage into the next chunk, so all must have their pages first. */
    cg_pools_fill_holes();
    struct cg_heap_damage ignored;
    for (struct cg_span *span = cg_spans(); span && may_lack_pages; span = span->older) {
        struct cg_chunk *chunk = as_chunk(span);
        for (size_t index = 0; chunk && chunk->has_lost_pages && index < chunk->carved; index++)
            if (cg_slots_check(chunk, index, &ignored))
                cg_slots_check(chunk, index, &ignored); /* its other side */
    }
}

void cg_heap_each(void (*visit)(const struct cg_block *block, void *argument), void *argument) {
    struct cg_block block;
    for (struct cg_span *span = cg_spans(); span; span = span->older)
        for (size_t index = 0; index < blocks_in(span); index++)
            if ((as_chunk(span) ? cg_slots_block(as_chunk(span), index, &block)
                                : cg_large_block(as_large(span), &block)) &&
                !block.is_freed) {
                block.allocated = cg_site_as_counted(block.allocated);
                visit(&block, argument);
            }
}
