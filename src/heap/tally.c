/* Sums the live blocks by site, from their records alone. */
#include "heap/chunk.h"
#include "heap/heap.h"
#include "heap/large_span.h"
#include "heap/sites.h"

enum {
    OPEN_TALLIES = 64
};

struct tallies {
    void (*add)(const struct cg_heap_tally *tally, void *argument);
    void *argument;
    struct cg_heap_tally open[OPEN_TALLIES];
};

static void close_tally(struct tallies *tallies, struct cg_heap_tally *tally) {
    tally->site = cg_site_as_counted(tally->site);
    if (tally->blocks)
        tallies->add(tally, tallies->argument);
}

static inline void count(void *argument, cg_site site, uintptr_t start, size_t size) {
    struct tallies *tallies = argument;
    struct cg_heap_tally *tally = &tallies->open[site % OPEN_TALLIES];
    if (CG_UNLIKELY(tally->site != site || !tally->blocks)) {
        close_tally(tallies, tally);
        *tally = (struct cg_heap_tally){.site = site, .sample_start = start, .sample_size = size};
    }
    tally->blocks++;
    tally->bytes += size;
}

typedef void visitor(void *argument, cg_site site, uintptr_t start, size_t size);

/* A chunk that changes hands meanwhile is counted roughly, as the whole heap is. */
CG_INLINE void each_live_slot(const struct cg_chunk *chunk, visitor *visit, void *argument) {
    size_t carved = chunk->carved;
    size_t stride = carved ? chunk->class->stride : 0;
    uintptr_t first = chunk->first;
    for (size_t index = 0; index < carved; index++) {
        uint64_t record = cg_record_load(&chunk->records[index]);
        if (record & CG_RECORD_LIVE)
            visit(argument, cg_record_allocated(record), first + index * stride,
                  cg_record_size(record));
    }
}

/* Inlined, so that the visitor is too. */
CG_INLINE void each_live_block(visitor *visit, void *argument) {
    struct cg_block block;
    for (struct cg_span *span = cg_spans(); span; span = span->older)
        if (span->kind == CG_SPAN_CHUNK)
            each_live_slot((const struct cg_chunk *)span, visit, argument);
        else if (span->kind == CG_SPAN_LARGE && cg_large_block((struct cg_large *)span, &block) &&
                 !block.is_freed)
            visit(argument, block.allocated, block.start, block.size);
}

void cg_heap_tally(void (*add)(const struct cg_heap_tally *tally, void *argument), void *argument) {
    struct tallies tallies = {.add = add, .argument = argument};
    each_live_block(count, &tallies);
    for (size_t i = 0; i < OPEN_TALLIES; i++)
        close_tally(&tallies, &tallies.open[i]);
}

/* Not linear, or blocks of neighbouring sites would cancel. */
static inline void add_to_fingerprint(void *sum, cg_site site, uintptr_t start, size_t size) {
    (void)start;
    *(uint64_t *)sum += cg_hash_more(cg_hash_more(0, (uint64_t)site << 32 ^ size), 0);
}

uint64_t cg_heap_fingerprint(void) {
    uint64_t sum = 0;
    each_live_block(add_to_fingerprint, &sum);
    return sum;
}
