#include "memory/guard.h"
#include "runner.h"
#include <string.h>

enum {
    LONGEST = 100,
    OFFSETS = 16
};

static _Alignas(16) uint8_t bytes[OFFSETS + LONGEST + 1];

static uintptr_t filled(size_t offset, size_t length) {
    cg_guard_init();
    memset(bytes, 0, sizeof bytes);
    cg_guard_fill((uintptr_t)bytes + offset, length);
    return (uintptr_t)bytes + offset;
}

START_TEST(fill_covers_exactly_its_range) {
    for (size_t offset = 0; offset < OFFSETS; offset++)
        for (size_t length = 0; length <= LONGEST; length++) {
            ck_assert(cg_guard_is_whole(filled(offset, length), length));
            size_t wrong = 0;
            for (size_t at = 0; at < sizeof bytes; at++)
                wrong += bytes[at] !=
                         (at - offset < length ? (uint8_t)(cg_guard_word >> at % 8 * 8) : 0);
            ck_assert_uint_eq(wrong, 0);
        }
}

START_TEST(every_changed_byte_is_located) {
    for (size_t offset = 0; offset < OFFSETS; offset++)
        for (size_t length = 1; length <= LONGEST; length++) {
            size_t located = 0;
            for (size_t at = 0; at < length; at++) {
                uintptr_t start = filled(offset, length);
                struct cg_damage damage;
                bytes[offset + at] = 'x';
                located += cg_guard_find_damage(start, length, bytes + offset, &damage) &&
                           damage.first == start + at && damage.last == damage.first &&
                           damage.sample_bytes == 1 && damage.sample[0] == 'x';
            }
            ck_assert_uint_eq(located, length);
        }
}

/* With 256 bytes on each side, both guards are read by one loop. */
START_TEST(each_byte_of_a_blocks_guards_counts) {
    static uint8_t room[1024];
    cg_guard_init();
    for (uint32_t guard = 248; guard <= 256; guard += 8)
        for (size_t size = 1; size < 10; size++) {
            const struct cg_block block = {.start = (uintptr_t)room + 300 + size,
                                           .size = size,
                                           .front_guard_bytes = guard,
                                           .back_guard_bytes = guard};
            cg_guard_fill((uintptr_t)room, sizeof room);
            size_t wrong = 0;
            for (uint8_t *at = room; at < room + sizeof room; at++) {
                bool is_guard = block.start - 1 - (uintptr_t)at < guard ||
                                (uintptr_t)at - cg_block_end(&block) < guard;
                *at ^= 1;
                wrong += cg_guards_are_whole(&block) == is_guard;
                *at ^= 1;
            }
            ck_assert_uint_eq(wrong, 0);
        }
}

START_TEST(a_copy_stands_for_the_range) {
    const uintptr_t elsewhere = 0x10003;
    struct cg_damage damage;
    filled(3, LONGEST);
    ck_assert(!cg_guard_find_damage(elsewhere, LONGEST, bytes + 3, &damage));
    memset(bytes + 13, 0, 50);
    ck_assert(cg_guard_find_damage(elsewhere, LONGEST, bytes + 3, &damage));
    ck_assert_uint_eq(damage.first, elsewhere + 10);
    ck_assert_uint_eq(damage.last, elsewhere + 59);
    ck_assert_uint_eq(damage.sample_bytes, CG_DAMAGE_SAMPLE_BYTES);
}

START_TEST(the_pattern_is_chosen_once_and_is_no_text) {
    filled(0, 8);
    uint64_t chosen = cg_guard_word;
    cg_guard_init();
    ck_assert_uint_eq(cg_guard_word, chosen);
    for (size_t at = 0; at < 8; at++)
        ck_assert(bytes[at] > 0x80 && bytes[at] != 0xff);
}

Suite *test_suite(void) {
    return SUITE_OF("guard", fill_covers_exactly_its_range, every_changed_byte_is_located,
                    each_byte_of_a_blocks_guards_counts, a_copy_stands_for_the_range,
                    the_pattern_is_chosen_once_and_is_no_text);
}
