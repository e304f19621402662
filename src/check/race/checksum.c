#include "check/race/checksum.h"

#include "memory/vector.h"

enum {
    STRIPES = 32,
    STRIPE_BYTES = CG_QUICK_SUM_BYTES / STRIPES
};

uint64_t cg_checksum(uintptr_t start, size_t bytes) {
    return cg_vector_loops->checksum(start, bytes);
}

uint64_t cg_checksum_quick(uintptr_t start, size_t bytes) {
    if (bytes <= CG_QUICK_SUM_BYTES)
        return cg_checksum(start, bytes);
    uint64_t sum = cg_checksum(start + bytes - STRIPE_BYTES, STRIPE_BYTES);
    for (size_t i = 0; i + 1 < STRIPES; i++)
        sum = sum * 31 + cg_checksum(start + i * (bytes / (STRIPES - 1)), STRIPE_BYTES);
    return sum;
}
