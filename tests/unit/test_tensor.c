#include "model/tensor.h"
#include "runner.h"

enum {
    UNIT = 512,
    UNITS = 400
};

static const uintptr_t BASE = (uintptr_t)1 << 40;

/* For each unit, the tensor that holds it. */
static struct cg_tensor plain[UNITS];

static size_t first_unit(const struct cg_tensor *tensor) {
    return (tensor->block.start - BASE) / UNIT;
}

static void fill_plain(size_t first, size_t count, struct cg_tensor tensor) {
    for (size_t at = first; at < first + count; at++)
        plain[at] = tensor;
}

static void forget_plain(size_t first, size_t count) {
    for (size_t at = first; at < first + count; at++)
        if (plain[at].room)
            fill_plain(first_unit(&plain[at]), plain[at].room / UNIT, (struct cg_tensor){0});
}

static void free_both(size_t first, bool forgets) {
    struct cg_tensor tensor = plain[first], was;
    bool is_live = tensor.room && first_unit(&tensor) == first && !tensor.block.is_freed;
    ck_assert_int_eq(cg_tensor_free(BASE + first * UNIT, 1, forgets, &was), is_live);
    tensor.block.is_freed = true;
    if (is_live)
        fill_plain(first, tensor.room / UNIT, forgets ? (struct cg_tensor){0} : tensor);
}

START_TEST(agrees_with_a_plain_array) {
    uint64_t seed = 5;
    for (cg_site round = 1; round < 4000; round++) {
        size_t first = next_random(&seed) % UNITS, choice = next_random(&seed) % 6;
        size_t count = 1 + (next_random(&seed) % (UNITS - first) >> (2 + round % 8));
        const struct cg_tensor tensor = {
            .block = {.start = BASE + first * UNIT, .size = count * UNIT, .allocated = round},
            .room = count * UNIT};
        if (choice < 2) {
            free_both(first, choice);
        } else if (choice == 2) {
            forget_plain(first, count);
            cg_tensors_forget(tensor.block.start, tensor.room);
        } else {
            forget_plain(first, count);
            fill_plain(first, count, tensor);
            cg_tensor_add(&tensor);
        }
        size_t mismatches = 0;
        for (size_t at = 0; at < UNITS; at++) {
            struct cg_tensor found = {0};
            cg_tensor_find(BASE + at * UNIT + round % UNIT, &found);
            mismatches += found.block.allocated != plain[at].block.allocated ||
                          found.block.is_freed != plain[at].block.is_freed;
        }
        ck_assert_uint_eq(mismatches, 0);
    }
}
END_TEST

Suite *test_suite(void) {
    return SUITE_OF("tensor", agrees_with_a_plain_array);
}
