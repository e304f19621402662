/* Look-ups and sweeps, over both kinds of span. */
#include "heap/heap.h"

#include "heap/large.h"
#include "heap/region.h"
#include "heap/slots.h"
#include "os/os.h"
#include <sys/mman.h>

static _Atomic bool are_chunks_wiped_in_child;

static struct cg_chunk *as_chunk(struct cg_span *span) {
    return span && span->kind == CG_SPAN_CHUNK ? (struct cg_chunk *)span : NULL;
}

static struct cg_large *as_large(struct cg_span *span) {
    return span && span->kind == CG_SPAN_LARGE ? (struct cg_large *)span : NULL;
}

CG_HOT uintptr_t cg_heap_sound_block_around(uintptr_t start, size_t bytes) {
    struct cg_chunk *chunk = as_chunk(cg_span_at(start));
    return chunk ? cg_slots_sound_block_around(chunk, start, bytes) : 0;
}

static CG_NOINLINE bool find_large(struct cg_large *large, uintptr_t address,
                                   struct cg_block *block) {
    return cg_large_block(large, block) && address >= block->start - block->front_guard_bytes &&
           address < cg_block_end(block) + block->back_guard_bytes;
}

bool cg_heap_find(uintptr_t address, struct cg_block *block) {
    struct cg_span *span = cg_span_at(address);
    if (as_chunk(span))
        return cg_slots_find(as_chunk(span), address, block);
    return as_large(span) && find_large(as_large(span), address, block);
}

void cg_heap_mark(uintptr_t start) {
    struct cg_span *span = cg_span_at(start);
    if (as_large(span))
        cg_large_mark(as_large(span));
    cg_record *record = as_chunk(span) ? cg_chunk_record_at(as_chunk(span), start) : NULL;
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

bool cg_heap_check_all(struct cg_heap_damage *found) {
    for (struct cg_span *span = cg_spans(); span; span = span->older)
        for (size_t index = 0; index < blocks_in(span); index++)
            if (check_one(span, index, found))
                return true;
    return false;
}

void cg_heap_keep_pages(void) {
    cg_regions_keep_pages = true;
}

void cg_heap_trim(void) {
    cg_large_release_freed(0);
    cg_pool_trim(0);
}

void cg_heap_expect(enum cg_page_change change, uintptr_t start, size_t bytes) {
    struct cg_span *span = cg_span_at(start);
    if (as_large(span))
        cg_large_expect(as_large(span), change, start, cg_align_up(start + bytes, cg_page_size()));
    else if (span && change == CG_PAGES_WIPED_IN_CHILD)
        are_chunks_wiped_in_child = true;
}

/* The quick paths cannot afford to ask what is missing, so a chunk gets new pages and guards. */
void cg_heap_after_fork(void) {
    for (struct cg_span *span = cg_spans(); span; span = span->older)
        if (as_large(span))
            cg_large_after_fork(as_large(span));
    for (struct cg_plot *plot = cg_plots(); plot; plot = plot->older)
        if (cg_pages_fill_holes(plot->base, CG_CHUNK_BYTES, PROT_READ | PROT_WRITE) ||
            are_chunks_wiped_in_child)
            plot->has_lost_pages = true;
    /* A repair follows damage into the next chunk, so all must have their pages first. */
    struct cg_heap_damage ignored;
    for (struct cg_plot *plot = cg_plots(); plot; plot = plot->older) {
        struct cg_chunk *chunk = plot->has_lost_pages ? as_chunk(cg_span_at(plot->base)) : NULL;
        for (size_t index = 0; chunk && index < chunk->carved; index++)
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
                !block.is_freed)
                visit(&block, argument);
}
