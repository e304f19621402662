#include "memory/vector.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef uint64_t __attribute__((vector_size(32), aligned(1), may_alias)) words;

CG_HOT static bool repeats(uintptr_t start, size_t bytes, uint64_t first, uint64_t last) {
    const words *at = (const words *)start;
    const words *tail = (const words *)(start + bytes) - 2;
    words changed = (tail[0] ^ last) | (tail[1] ^ last);
    for (; at < tail; at += 2)
        changed |= (at[0] ^ first) | (at[1] ^ first);
    return !(changed[0] | changed[1] | changed[2] | changed[3]);
}

CG_HOT static bool both_repeat(uintptr_t one, uint64_t one_word, uintptr_t other,
                               uint64_t other_word) {
    words changed = {0};
#pragma GCC unroll 8
    for (size_t i = 0; i < CG_VECTOR_RUN_BYTES / sizeof(words); i++)
        changed |= (((const words *)one)[i] ^ one_word) | (((const words *)other)[i] ^ other_word);
    return !(changed[0] | changed[1] | changed[2] | changed[3]);
}

static void fill(uintptr_t start, size_t bytes, uint64_t first, uint64_t last) {
    words *tail = (words *)(start + bytes) - 2;
    for (words *at = (words *)start; at < tail; at += 2)
        at[0] = at[1] = (words){first, first, first, first};
    tail[0] = tail[1] = (words){last, last, last, last};
}

static uint64_t checksum(uintptr_t start, size_t bytes) {
    return XXH3_64bits((const void *)start, bytes);
}

const struct cg_vector_loops CG_LOOPS = {repeats, both_repeat, fill, checksum};
