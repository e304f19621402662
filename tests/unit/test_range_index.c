#include "model/range_index.h"
#include "runner.h"

static struct cg_range_index ranges;
static long records[8];

START_TEST(agrees_with_a_plain_array) {
    enum {
        BYTES = 40000
    };
    const uintptr_t base =
        ((uintptr_t)1 << 32) - BYTES / 2; /* straddles a boundary of every level */
    static void *plain[BYTES];
    uint64_t seed = 3;
    for (int round = 0; round < 400; round++) {
        size_t start = next_random(&seed) % BYTES;
        size_t bytes = next_random(&seed) % (BYTES - start) >> next_random(&seed) % 12;
        void *record = round % 2 ? &records[round % 8] : NULL;
        void *first = NULL;
        for (size_t at = start; at < start + bytes; at++) {
            first = first ? first : plain[at];
            plain[at] = record;
        }
        ck_assert_ptr_eq(cg_range_index_first(&ranges, base + start, bytes), first);
        ck_assert(cg_range_index_set(&ranges, base + start, bytes, record));
        size_t mismatches = 0;
        for (size_t at = 0; at < BYTES; at++)
            mismatches += cg_range_index_find(&ranges, base + at) != plain[at];
        ck_assert_uint_eq(mismatches, 0);
    }
}
END_TEST

START_TEST(holds_huge_ranges_and_refuses_impossible_ones) {
    const uintptr_t start = 0x7f0000000123;
    const size_t bytes = (size_t)80 << 30;
    ck_assert(cg_range_index_set(&ranges, start, bytes, records));
    ck_assert(!cg_range_index_find(&ranges, start - 1) &&
              !cg_range_index_find(&ranges, start + bytes));
    ck_assert(cg_range_index_find(&ranges, start) &&
              cg_range_index_find(&ranges, start + bytes - 1));
    ck_assert(!cg_range_index_set(&ranges, start, SIZE_MAX, records));
    ck_assert_ptr_null(cg_range_index_find(&ranges, UINTPTR_MAX));
}
END_TEST

Suite *test_suite(void) {
    return SUITE_OF("range_index", agrees_with_a_plain_array,
                    holds_huge_ranges_and_refuses_impossible_ones);
}
