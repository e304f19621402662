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

static uint64_t checksum(uintptr_t start, size_t bytes) {
    return XXH3_64bits((const void *)start, bytes);
}

const struct cg_vector_loops CG_LOOPS = {repeats, checksum};
