#include "model/extent.h"
#include "model/padding.h"
#include "os/os.h"
#include "runner.h"
#include <string.h>

START_TEST(the_last_row_ends_at_its_width) {
    struct cg_extent extent = cg_extent_of(
        &(struct cg_layout){.base = 1000, .pitch = 512, .width = 100, .rows = 4, .slices = 1});
    ck_assert_uint_eq(extent.start, 1000);
    ck_assert_uint_eq(extent.span, 3 * 512 + 100);
}
END_TEST

START_TEST(an_empty_box_touches_nothing) {
    ck_assert_uint_eq(
        cg_extent_of(&(struct cg_layout){.pitch = 8, .width = 0, .rows = 2, .slices = 2}).span, 0);
    ck_assert_uint_eq(
        cg_extent_of(&(struct cg_layout){.pitch = 8, .width = 8, .rows = 0, .slices = 2}).span, 0);
    ck_assert_uint_eq(
        cg_extent_of(&(struct cg_layout){.pitch = 8, .width = 8, .rows = 2, .slices = 0}).span, 0);
}
END_TEST

START_TEST(agrees_with_visiting_every_row) {
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        struct cg_layout box = {.base = 4096};
        size_t *fields[] = {&box.x, &box.y, &box.z, &box.width, &box.rows, &box.slices};
        for (size_t i = 0; i < CG_COUNT(fields); i++)
            *fields[i] = next_random(&seed) % 6 + (i >= 3);
        box.pitch = box.x + box.width + next_random(&seed) % 3;
        box.slice_rows = box.y + box.rows + next_random(&seed) % 3;
        uintptr_t lowest = UINTPTR_MAX;
        uintptr_t end = 0;
        for (size_t z = box.z; z < box.z + box.slices; z++) {
            for (size_t y = box.y; y < box.y + box.rows; y++) {
                uintptr_t row = box.base + z * box.slice_rows * box.pitch + y * box.pitch + box.x;
                lowest = cg_min(lowest, row);
                end = cg_max(end, row + box.width);
            }
        }
        struct cg_extent extent = cg_extent_of(&box);
        ck_assert(extent.start == lowest && extent.span == end - lowest);
        ck_assert(cg_extent_excess(&extent, end) == 0 && cg_extent_excess(&extent, end - 1) == 1);
    }
}
END_TEST

static struct cg_extent paint_random_box(uint64_t *seed, uint8_t *bytes, uint8_t colour) {
    struct cg_layout box = {.base = 1 + next_random(seed) % 40};
    size_t *fields[] = {&box.width, &box.rows, &box.slices};
    for (size_t i = 0; i < CG_COUNT(fields); i++)
        *fields[i] = next_random(seed) % 4 + 1;
    box.pitch = box.width + next_random(seed) % 5;
    box.slice_rows = box.rows + next_random(seed) % 3;
    for (size_t z = 0; z < box.slices; z++)
        for (size_t y = 0; y < box.rows; y++)
            for (size_t x = 0; x < box.width; x++)
                bytes[box.base + (z * box.slice_rows + y) * box.pitch + x] |= colour;
    return cg_extent_of(&box);
}

START_TEST(shared_bytes_agree_with_painting_both_boxes) {
    uint64_t seed = 3;
    for (int round = 0; round < 20000; round++) {
        uint8_t bytes[256] = {0};
        const struct cg_extent one = paint_random_box(&seed, bytes, 1);
        const struct cg_extent other = paint_random_box(&seed, bytes, 2);
        const struct cg_extent shared = cg_extents_shared(&one, &other);
        const uint8_t *first = memchr(bytes, 3, sizeof bytes);
        ck_assert(first ? shared.span && bytes + shared.start == first &&
                              bytes[shared.start + shared.span - 1] == 3
                        : !shared.span);
    }
}
END_TEST

START_TEST(overflow_never_wraps_to_a_small_span) {
    const size_t half = (size_t)1 << 63;
    const struct cg_layout boxes[] = {
        {.pitch = half, .width = 1, .rows = 3, .slices = 1},
        {.pitch = SIZE_MAX, .width = 2, .rows = 2, .slices = 1},
        {.pitch = 4, .slice_rows = half, .width = 1, .rows = 1, .slices = 3},
        {.pitch = (size_t)1 << 32,
         .slice_rows = (size_t)1 << 32,
         .width = 1,
         .rows = 1,
         .slices = 2},
    };
    for (size_t i = 0; i < CG_COUNT(boxes); i++)
        ck_assert_uint_eq(cg_extent_of(&boxes[i]).span, SIZE_MAX);
    struct cg_extent huge = cg_extent_linear(5000, SIZE_MAX);
    ck_assert_uint_eq(cg_extent_excess(&huge, 5100), SIZE_MAX - 100);
    ck_assert_uint_eq(cg_extent_excess(&huge, 4990), SIZE_MAX);
}
END_TEST

START_TEST(padding_never_wraps_a_size) {
    const struct cg_cuda_totals none = {0};
    ck_assert_uint_eq(
        cg_padding_for(CG_CUDA_DEVICE, (size_t)-64, none, CG_SHARES_PAGES).reserved_bytes,
        (size_t)-64);
    ck_assert_uint_eq(cg_padding_for(CG_CUDA_PINNED, 0, none, CG_SHARES_PAGES).reserved_bytes, 0);
    ck_assert_uint_gt(
        cg_padding_for(CG_CUDA_PINNED, PTRDIFF_MAX - CG_MIB, none, CG_SHARES_PAGES).reserved_bytes,
        PTRDIFF_MAX - CG_MIB - 1);
}
END_TEST

START_TEST(guards_fit_and_alignment_stays) {
    uint64_t seed = 2;
    for (int round = 0; round < 5000; round++) {
        struct cg_cuda_block model = {.kind = round % 2 ? CG_CUDA_PINNED : CG_CUDA_DEVICE};
        model.base = (next_random(&seed) % 4096 + 1) * CG_CUDA_ALIGNMENT;
        model.block.size = next_random(&seed) % 20000 + 1;
        model.page_room = round % 2 ? round % 3 : CG_SHARES_PAGES;
        model.reserved_bytes = cg_padding_for(model.kind, model.block.size,
                                              (struct cg_cuda_totals){0}, model.page_room)
                                   .reserved_bytes;
        cg_padding_place(&model);
        const struct cg_block *block = &model.block;
        ck_assert(block->start % CG_CUDA_ALIGNMENT == 0 && block->back_guard_bytes);
        ck_assert(model.kind == CG_CUDA_DEVICE ? block->start == model.base
                                               : block->front_guard_bytes > 0);
        ck_assert(block->start - block->front_guard_bytes >= model.base);
        ck_assert(cg_block_end(block) + block->back_guard_bytes <=
                  model.base + model.reserved_bytes);
        size_t page = cg_page_size();
        if (model.page_room)
            ck_assert(block->start % page == 0 &&
                      cg_align_up(cg_block_end(block) + block->back_guard_bytes, page) <=
                          model.base + model.reserved_bytes);
        ck_assert(model.page_room != CG_OWNS_PAGE_BEFORE || block->start - page >= model.base);
    }
}
END_TEST

START_TEST(round_blocks_lose_their_guards_once_waste_is_high) {
    struct cg_cuda_totals live = {0};
    for (int i = 0; i < 1000; i++) {
        struct cg_padding padding =
            cg_padding_for(CG_CUDA_DEVICE, 2 * CG_MIB, live, CG_SHARES_PAGES);
        ck_assert(i > 10 || padding.reserved_bytes > 2 * CG_MIB);
        live.reserved_bytes += padding.reserved_bytes;
        live.wasted_bytes += padding.wasted_bytes;
    }
    ck_assert_uint_le(live.wasted_bytes, live.reserved_bytes / 10);
    ck_assert_uint_gt(
        cg_padding_for(CG_CUDA_DEVICE, 3 * CG_MIB, live, CG_SHARES_PAGES).reserved_bytes,
        3 * CG_MIB);
}
END_TEST

Suite *test_suite(void) {
    return SUITE_OF("extent", the_last_row_ends_at_its_width, an_empty_box_touches_nothing,
                    agrees_with_visiting_every_row, shared_bytes_agree_with_painting_both_boxes,
                    overflow_never_wraps_to_a_small_span, padding_never_wraps_a_size,
                    guards_fit_and_alignment_stays,
                    round_blocks_lose_their_guards_once_waste_is_high);
}
