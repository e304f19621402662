#include "base/options.h"
#include "heap_fixture.h"
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const size_t sizes[] = {0,   1,    7,    8,     23,     24,     40,      247,     248,
                               400, 1000, 4096, 32768, 130560, 130561, 1 << 20, 40 << 20};
#define EACH_SIZE(size)                                                                            \
    for (size_t row = 0, size = 0; row < CG_COUNT(sizes) && (size = sizes[row], true); row++)

static struct cg_block block_at(const char *address) {
    struct cg_block block;
    ck_assert(cg_heap_find((uintptr_t)address, &block));
    return block;
}

static void expect_damage(const char *block, const char *first) {
    ck_assert_int_eq(seen.damages, 1);
    ck_assert_ptr_eq((char *)seen.block.start, block);
    ck_assert_ptr_eq((char *)seen.damage.first, first);
    seen.damages = 0;
    expect_silence();
}

static void sweep(void) {
    struct cg_heap_damage found;
    while (cg_heap_check_all(&found))
        on_damage(&found.block, &found.damage, 0);
}

START_TEST(any_address_finds_its_block) {
    start_heap();
    EACH_SIZE(size) {
        get(size);
        char *start = get(size);
        get(size);
        const char *inside[] = {start - 1, start, start + size / 2, start + size};
        for (size_t i = 0; i < CG_COUNT(inside); i++) {
            struct cg_block block = block_at(inside[i]);
            ck_assert_ptr_eq((char *)block.start, start);
            ck_assert(block.size == size && !block.is_freed && block.allocated);
        }
        put(start);
        struct cg_block freed = block_at(start + size / 2);

        ck_assert(freed.is_freed && freed.size == size && freed.freed);
    }
    struct cg_block none;
    ck_assert(!cg_heap_owns((uintptr_t)&none) && !cg_heap_find(UINTPTR_MAX, &none) && !put(&none));
    expect_silence();
}

static void store_at(size_t size, long offset, size_t width, bool is_swept) {
    char *before = get(size), *block = get(size), *after = get(size);
    char *stored = memset(block + offset, 0, width);
    if (is_swept)
        sweep();
    put(before);
    put(block);
    put(after);
    if (offset == -8 && seen.damage.neighbour)
        block -= size + 8; /* a guess, and called one */
    if (offset < 0 || offset + width > size)
        expect_damage(block, stored);
    expect_silence();
}

START_TEST(a_store_beside_a_block_is_blamed_on_it) {
    start_heap();
    for (int round = 0; round < 30; round++) /* until the call sites are hot */
        EACH_SIZE(size) {
            bool is_swept = round % 2;
            store_at(size, -1, 1, is_swept);
            store_at(size, -8, 8, is_swept);
            store_at(size, (long)size, 1, is_swept);
            store_at(size, (long)size, 8, is_swept);
            store_at(size, 0, cg_min(size, 1 << 18), is_swept);
            if (size >= 256) {
                store_at(size, -32, 8, is_swept);
                store_at(size, (long)size + 24, 8, is_swept);
            }
        }
}

/* Returns the first of two blocks that follow one another. */
static char *neighbours(size_t size, size_t count, char **second) {
    static char *blocks[1000];
    for (size_t i = 0; i < count; i++)
        blocks[i] = get(size);
    for (size_t i = count - 1; i; i--) {
        *second = blocks[i];
        if (blocks[i] > blocks[i - 1] && (size_t)(blocks[i] - blocks[i - 1]) < size + 32)
            return blocks[i - 1];
    }
    ck_abort_msg("no two blocks are neighbours");
    return NULL;
}

START_TEST(only_a_busy_callers_blocks_share_a_one_word_guard) {
    start_heap();
    for (size_t size = 24, count = 10; count <= 1000; count *= 100) {
        char *second = NULL, *first = neighbours(size, count, &second);
        bool is_tight = count == 1000;
        ck_assert_uint_eq(second - first, is_tight ? 32 : 48);
        memset(first + size, 0, 8);
        sweep();
        ck_assert_uint_eq(seen.damage.neighbour, is_tight ? block_at(second).allocated : 0);
        expect_damage(first, first + size);

        put(first);
        memset(second - 8, 0, 8);
        sweep();
        ck_assert_uint_eq(seen.damage.neighbour, 0);
        expect_damage(second, second - 8);
    }
}

START_TEST(a_range_is_sound_only_within_a_live_whole_block) {
    start_heap();
    EACH_SIZE(size) {
        if (!size || size > 130560)
            continue;
        char *block = get(size);
        uintptr_t start = (uintptr_t)block;
        ck_assert_uint_eq(cg_heap_sound_block_around(start, size), start);
        ck_assert_uint_eq(cg_heap_sound_block_around(start + size - 1, 1), start);
        ck_assert(!cg_heap_sound_block_around(start, size + 1));
        ck_assert(!cg_heap_sound_block_around(start + 1, SIZE_MAX));
        ck_assert(!cg_heap_sound_block_around(start - 1, 1));
        ck_assert(!cg_heap_sound_block_around(start + size, 1));
        for (int side = 0; side < 2; side++) {
            char *stored = memset(side ? block + size : block - 1, 0, 1);
            ck_assert(!cg_heap_sound_block_around(start, size));
            sweep();
            expect_damage(block, stored);
        }
        put(block);
        ck_assert(!cg_heap_sound_block_around(start, 1));
    }
}

START_TEST(realloc_verifies_and_moves_the_guard) {
    start_heap();
    EACH_SIZE(size) {
        char *block = get(size + 2);
        block[size + 2] = 0;
        char *shrunk = resize(block, size + 1);
        expect_damage(block, block + size + 2);
        shrunk[size + 1] = 0;
        struct cg_block record = block_at(shrunk);
        struct cg_heap_damage found;
        ck_assert(cg_heap_check(&record, &found) && found.damage.first == cg_block_end(&record));
        ck_assert(!cg_heap_check(&record, &found));
    }
}

static CG_NOINLINE char *get_and_put(size_t size) {
    char *block = get(size);
    put(block);
    return block;
}

START_TEST(a_store_after_free_is_found) {
    start_heap();
    for (int i = 0; i < 1000; i++) /* a size may change its class when its caller becomes busy */
        get_and_put(1);
    EACH_SIZE(size) {
        for (int is_swept = 0; size && is_swept < 2; is_swept++) {
            char *block = get_and_put(size);
            block[0] = 1;
            if (is_swept)
                sweep();
            for (int i = 0; i < 1000 && !seen.damages; i++)
                get_and_put(size);
            ck_assert(seen.block.is_freed && !seen.damage.sample_bytes);
            expect_damage(block, block);
        }
    }
}

START_TEST(bad_frees_are_told_and_ignored) {
    start_heap();
    EACH_SIZE(size) {
        char *block = get(size + 2);
        put(block + 1);
        ck_assert(seen.bad_frees == 1 && seen.block.start == (uintptr_t)block);
        ck_assert(!block_at(block).is_freed);
        put(block);
        ck_assert_ptr_ne(get(size + 2), block);
        put(block);
        ck_assert(seen.bad_frees == 2 && seen.block.is_freed);
        ck_assert(!resize(block, 10) && seen.bad_frees == 3);
        seen.bad_frees = 0;
    }
    expect_silence();
}

START_TEST(a_wild_write_is_one_finding_on_its_first_block) {
    static char *blocks[30000];
    start_heap();
    for (size_t i = 0; i < CG_COUNT(blocks); i++)
        blocks[i] = get(100);
    for (size_t i = 1000; i < CG_COUNT(blocks); i += 3)
        put(blocks[i]);
    memset(blocks[10], 'x', 2 * CG_MIB);
    put(blocks[9002]);
    expect_damage(blocks[10], blocks[10] + 100);
    for (size_t i = 0; i < CG_COUNT(blocks); i++)
        get(100);
    expect_silence();
}

START_TEST(the_round_of_checks_reaches_every_block) {
    start_heap();
    EACH_SIZE(size) {
        char *block = get(size);
        block[size] = 0;
        struct cg_heap_damage found = {0};
        for (int i = 0; i < 1000 && !cg_heap_check_some(4, &found); i++) {
        }
        ck_assert_ptr_eq((char *)found.block.start, block);
    }
}

START_TEST(a_marked_block_goes_only_by_consent) {
    start_heap();
    EACH_SIZE(size) {
        char *start = get(size);
        struct cg_block block = block_at(start);
        cg_heap_mark(block.start);
        seen.releases = 0;
        seen.refuses_release = true;
        put(start);
        put(resize(start, size + 1));
        ck_assert(seen.releases == 2 && cg_heap_size_of(start) == size);
        seen.refuses_release = false;
        put(start);
        ck_assert(seen.releases == 3 && block_at(start).is_freed);
    }
    expect_silence();
}

START_TEST(a_program_may_protect_its_pages) {
    start_heap();
    cg_heap_set_quarantine(0);
    EACH_SIZE(size) {
        char *block = get_aligned(size, getpagesize());
        ck_assert(!size || mprotect(block, size, PROT_NONE) == 0);
        expect_silence();
        put(block);
        block = get_aligned(size, getpagesize());
        memset(block, 0, size + 1);
        sweep();
        expect_damage(block, block + size);
    }
}

static size_t frames_of(const char *block) {
    const uintptr_t *frames = NULL;
    return cg_site_frames(block_at(block).allocated, &frames);
}

START_TEST(only_hot_small_blocks_lose_their_stack) {
    start_heap();
    size_t depths[1000];
    for (size_t i = 0; i < CG_COUNT(depths); i++)
        depths[i] = frames_of(get(i % 2 ? 1025 : 16));
    ck_assert(depths[0] > 1 && depths[400] > 1 && depths[999] > 1);
    ck_assert_uint_eq(depths[998], 1);
}

static void add_size(const struct cg_block *block, void *total) {
    *(size_t *)total += block->size;
}

START_TEST(each_visits_the_live_blocks) {
    size_t expected = 0, total = 0;
    start_heap();
    EACH_SIZE(size) {
        put(get(size));
        get(size);
        expected += size;
    }
    cg_heap_each(add_size, &total);
    ck_assert_uint_eq(total, expected);
}

static bool holds_only(const char *block, size_t size, char byte) {
    return !size || (block[0] == byte && memcmp(block, block + 1, size - 1) == 0);
}

START_TEST(fill_nan_covers_fresh_and_freed_blocks) {
    start_heap();
    EACH_SIZE(size) {
        put(get(size));
    }
    for (int i = 0; i < 1000; i++)
        put(get(24));
    cg_options.fill = CG_FILL_NAN;
    expect_silence();
    EACH_SIZE(size) {
        for (int i = 0; i < (size < 500 ? 400 : 2); i++) {
            char *block = get(size);
            ck_assert(holds_only(block, size, -1));
            memset(block, 1, size);
            block = resize(block, size + 5);
            ck_assert(holds_only(block, size, 1) && holds_only(block + size, 5, -1));
            put(block);
            ck_assert(holds_only(block, size + 5, -1));
            block = get_zeroed(size);
            ck_assert(holds_only(block, size, 0));
            put(block);
        }
    }
    expect_silence();
}

START_TEST(fill_nan_still_finds_a_store_after_free) {
    start_heap();
    cg_options.fill = CG_FILL_NAN;
    EACH_SIZE(size) {
        char *block = get(size + 4);
        put(block);
        block[3] = 1;
        sweep();
        expect_damage(block, block + 3);
    }
}

/* How many other blocks pass before the last of `rounds` freed ones is handed out again. */
static __attribute__((noinline)) int wait_after(int rounds, size_t size) {
    char *watched = NULL;
    for (volatile int i = 1;; i++) {
        char *block = get(size);
        put(block);
        if (block == watched)
            return i - rounds - 1;
        if (i == rounds)
            watched = block;
    }
}

START_TEST(only_a_hot_stack_gets_the_short_quarantine) {
    start_heap();
    ck_assert_int_ge(wait_after(100, 32 * CG_KIB), 28);
    ck_assert_int_eq(wait_after(1000, 32 * CG_KIB), 3);
    cg_heap_set_quarantine(16 * CG_MIB);
    ck_assert_int_ge(wait_after(1000, 32 * CG_KIB), 56);
    expect_silence();
}

START_TEST(a_hot_loop_has_every_byte_of_a_freed_tiny_block_verified) {
    start_heap();
    for (size_t size = 23; size < 248; size += 16) {
        for (size_t at = 0; at < size; at++) {
            char *stale = NULL;
            for (volatile int i = 0; i < 1000 && !seen.damages; i++) {
                char *block = memset(get(size), 0, size);
                put(block);
                if (i == 400) {
                    stale = block;
                    stale[at] = 1;
                }
            }
            expect_damage(stale, stale + at);
        }
    }
}

START_TEST(a_hot_loop_has_its_store_after_free_found) {
    start_heap();
    char *stale = NULL;
    for (volatile int i = 0; i < 1010; i++) {
        char *block = get(32 * CG_KIB);
        put(block);
        if (i == 1000) {
            stale = block;
            stale[8] = 1;
        }
    }
    expect_damage(stale, stale + 8);
}

Suite *test_suite(void) {
    return SUITE_OF("heap", any_address_finds_its_block, a_store_beside_a_block_is_blamed_on_it,
                    realloc_verifies_and_moves_the_guard, a_store_after_free_is_found,
                    bad_frees_are_told_and_ignored, a_wild_write_is_one_finding_on_its_first_block,
                    only_a_busy_callers_blocks_share_a_one_word_guard,
                    a_range_is_sound_only_within_a_live_whole_block,
                    the_round_of_checks_reaches_every_block, a_marked_block_goes_only_by_consent,
                    a_program_may_protect_its_pages, only_hot_small_blocks_lose_their_stack,
                    each_visits_the_live_blocks, fill_nan_covers_fresh_and_freed_blocks,
                    fill_nan_still_finds_a_store_after_free,
                    only_a_hot_stack_gets_the_short_quarantine,
                    a_hot_loop_has_every_byte_of_a_freed_tiny_block_verified,
                    a_hot_loop_has_its_store_after_free_found);
}
