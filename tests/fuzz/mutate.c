/* Runs a target on its seed file, SEED_PATH, and on a fixed series of damaged copies of it. */
#include "runner.h"
#include "target.h"
#include <stdio.h>
#include <string.h>

enum {
    ROUNDS = 2000,
    MAX_EDITS = 4,
    MAX_SPAN = 12,
    CAPACITY = 64 * 1024
};

struct input {
    uint8_t bytes[CAPACITY];
    size_t count;
};

static void edit(struct input *input, uint64_t *state) {
    size_t at = next_random(state) % input->count, from = next_random(state) % input->count;
    size_t span = cg_min(1 + next_random(state) % MAX_SPAN, input->count - cg_max(at, from));
    switch (next_random(state) % 5) {
    case 0:
        input->bytes[at] = (uint8_t)next_random(state);
        break;
    case 1:
        input->bytes[at] = input->bytes[from];
        break;
    case 2:
        memmove(input->bytes + at, input->bytes + from, span);
        break;
    case 3:
        input->count -= span;
        memmove(input->bytes + at, input->bytes + at + span, input->count - at);
        break;
    default:
        input->count = at;
    }
}

START_TEST(properties_hold_on_damaged_input) {
    static struct input seed, input;
    FILE *file = fopen(SEED_PATH, "re");
    ck_assert_ptr_nonnull(file);
    seed.count = fread(seed.bytes, 1, sizeof seed.bytes, file);
    ck_assert(seed.count && feof(file));
    fclose(file);

    uint64_t state = 1;
    for (int round = 0; round < ROUNDS; round++) {
        input = seed;
        for (int i = 0; i < round % (MAX_EDITS + 1) && input.count; i++)
            edit(&input, &state);
        LLVMFuzzerTestOneInput(input.bytes, input.count);
    }
}

Suite *test_suite(void) {
    return SUITE_OF("mutate", properties_hold_on_damaged_input);
}
