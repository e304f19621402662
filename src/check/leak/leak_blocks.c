#include "check/leak/leak_blocks.h"

#include "check/leak/leak_site.h"
#include "model/census.h"
#include "os/os.h"
#include <string.h>

enum {
    ELEMENT_BYTES = 8, /* arrays that count from 1 are kept as a pointer to before their start */
    DIGIT_BITS = 11,
    DIGITS = 4,
    ALIGNMENT_BITS = 4
};

static void add(const struct cg_block *block, void *argument) {
    struct cg_leak_blocks *blocks = argument;
    if (blocks->count < blocks->capacity)
        blocks->all[blocks->count++] =
            (struct cg_leak_block){.start = block->start,
                                   .size = block->size,
                                   .site = cg_leak_site_of(block->allocated),
                                   .space = block->space,
                                   .is_root = block->name};
}

static size_t digit_of(const struct cg_leak_block *block, unsigned place) {
    return (block->start >> (ALIGNMENT_BITS + place * DIGIT_BITS)) % (1 << DIGIT_BITS);
}

/* A radix sort, since qsort may call malloc. An even number of passes ends in the first half. */
static void sort(struct cg_leak_blocks *blocks) {
    static size_t places[(1 << DIGIT_BITS) + 1];
    for (unsigned place = 0; place < DIGITS; place++) {
        const struct cg_leak_block *from = blocks->all + place % 2 * blocks->capacity;
        struct cg_leak_block *to = blocks->all + (place + 1) % 2 * blocks->capacity;
        memset(places, 0, sizeof places);
        for (size_t i = 0; i < blocks->count; i++)
            places[digit_of(&from[i], place) + 1]++;
        for (size_t digit = 1; digit < CG_COUNT(places); digit++)
            places[digit] += places[digit - 1];
        for (size_t i = 0; i < blocks->count; i++)
            to[places[digit_of(&from[i], place)]++] = from[i];
    }
}

static size_t mapped_bytes(const struct cg_leak_blocks *blocks) {
    return cg_align_up(2 * blocks->capacity * sizeof *blocks->all, cg_page_size());
}

bool cg_leak_blocks_take(struct cg_leak_blocks *blocks, size_t expected) {
    *blocks = (struct cg_leak_blocks){.capacity = expected + expected / 4 + 4096};
    blocks->all = cg_pages_map(mapped_bytes(blocks));
    if (!blocks->all || !cg_census_each_block(add, blocks) || blocks->count == blocks->capacity) {
        cg_leak_blocks_release(blocks);
        return false;
    }
    sort(blocks);
    cg_leak_blocks_keep_first(blocks, blocks->count);
    return true;
}

void cg_leak_blocks_keep_first(struct cg_leak_blocks *blocks, size_t count) {
    const struct cg_leak_block *all = blocks->all;
    size_t kept_bytes = cg_align_up(count * sizeof *all, cg_page_size());
    cg_pages_discard((char *)all + kept_bytes, mapped_bytes(blocks) - kept_bytes);
    blocks->count = count;
    blocks->low = all[0].start - ELEMENT_BYTES;
    blocks->span = count ? all[count - 1].start + all[count - 1].size + 1 - blocks->low : 0;
}

void cg_leak_blocks_release(struct cg_leak_blocks *blocks) {
    if (blocks->all)
        cg_pages_unmap(blocks->all, mapped_bytes(blocks));
    *blocks = (struct cg_leak_blocks){0};
}

struct cg_leak_block *cg_leak_blocks_find(const struct cg_leak_blocks *blocks, uintptr_t address) {
    size_t after = cg_rows_up_to(blocks->all, blocks->count, sizeof *blocks->all, address);
    if (after && address - blocks->all[after - 1].start <= blocks->all[after - 1].size)
        return &blocks->all[after - 1];
    return after < blocks->count && blocks->all[after].start - address <= ELEMENT_BYTES
               ? &blocks->all[after]
               : NULL;
}
