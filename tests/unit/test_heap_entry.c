/* This program's own malloc family and operators are cuguard's. */
#include "events/events.h"
#include "heap_fixture.h"
#include "hooks/libc/allocator.h"
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void free_sized(void *pointer, size_t size);
void *new_array(size_t size) __asm__("_Znam");
void *new_aligned(size_t size, size_t alignment) __asm__("_ZnwmSt11align_val_t");
void *new_nothrow(size_t size, const void *tag) __asm__("_ZnwmRKSt9nothrow_t");
void delete_array_sized(void *pointer, size_t size) __asm__("_ZdaPvm");
void delete_aligned(void *pointer, size_t alignment) __asm__("_ZdlPvSt11align_val_t");

static volatile size_t nothing, huge = SIZE_MAX - 8;

/* The compiler must neither judge these calls' arguments nor reason about their effects. */
#define UNSEEN(function)                                                                           \
    __extension__({                                                                                \
        __typeof__(&function) volatile unseen = function;                                          \
        unseen;                                                                                    \
    })

static void *expect_block(void *pointer, size_t size, size_t alignment) {
    ck_assert(cg_heap_owns((uintptr_t)pointer));
    ck_assert_uint_eq(malloc_usable_size(pointer), size);
    ck_assert_uint_eq((uintptr_t)pointer % alignment, 0);
    return pointer;
}

static void expect_error(void *pointer, int error) {
    int actual = errno;
    ck_assert_ptr_null(pointer);
    ck_assert_int_eq(actual, error);
    errno = 0;
}

START_TEST(each_function_gives_what_was_asked) {
    size_t page = getpagesize();
    start_heap();
    ck_assert_ptr_null(cg_malloc_other_owner());
    UNSEEN(free)(expect_block(UNSEEN(malloc)(nothing), 0, 16));
    UNSEEN(free)(expect_block(UNSEEN(calloc)(3, 7), 21, 16));
    UNSEEN(free)(expect_block(UNSEEN(reallocarray)(UNSEEN(realloc)(NULL, 5), 100, 3), 300, 16));
    UNSEEN(free)(expect_block(UNSEEN(memalign)(48, 5), 5, 64));
    UNSEEN(free)(expect_block(UNSEEN(memalign)(0, 5), 5, 16));
    UNSEEN(free)(expect_block(valloc(5), 5, page));
    UNSEEN(free)(expect_block(UNSEEN(pvalloc)(page + 1), 2 * page, page));
    for (size_t alignment = sizeof(void *); alignment <= 64 * CG_MIB; alignment *= 2) {
        void *pointer = NULL;
        ck_assert_int_eq(UNSEEN(posix_memalign)(&pointer, alignment, 100), 0);
        free_sized(expect_block(pointer, 100, alignment), 100);
        UNSEEN(free)(expect_block(aligned_alloc(alignment, 200000), 200000, alignment));
    }
    ck_assert_ptr_null(UNSEEN(realloc)(UNSEEN(malloc)(1), 0));
    ck_assert_uint_eq(malloc_usable_size(NULL), 0);
    malloc_trim(0);
    expect_silence();
}

static int exhaustions;

void cg_event_malloc_failed(size_t bytes, cg_site site) {
    exhaustions += bytes > CG_MIB && site;
}

START_TEST(failures_set_errno_and_keep_the_block) {
    expect_error(UNSEEN(malloc)(huge), ENOMEM);
    ck_assert_int_eq(exhaustions, 1);
    expect_error(UNSEEN(calloc)(huge / 2 + 16, 2), ENOMEM);
    expect_error(UNSEEN(pvalloc)(huge), ENOMEM);
    expect_error(UNSEEN(memalign)(huge, 1), EINVAL);
    expect_error(UNSEEN(memalign)(SIZE_MAX / 2 + 1, 1), ENOMEM);
    expect_error(new_nothrow(huge, ""), ENOMEM);
    for (size_t size = 10; size <= 10000000; size *= 100) {
        void *pointer = UNSEEN(malloc)(size);
        expect_error(UNSEEN(realloc)(pointer, huge), ENOMEM);
        expect_error(UNSEEN(reallocarray)(pointer, huge, 2), ENOMEM);
        expect_block(pointer, size, 16);
    }
    void *untouched = &untouched;
    ck_assert_int_eq(UNSEEN(posix_memalign)(&untouched, 4, 1), EINVAL);
    ck_assert_int_eq(UNSEEN(posix_memalign)(&untouched, 24, 1), EINVAL);
    ck_assert_int_eq(UNSEEN(posix_memalign)(&untouched, 64, huge), ENOMEM);
    ck_assert_ptr_eq(untouched, &untouched);
}

START_TEST(success_leaves_errno_alone) {
    for (size_t size = 1; size < 200 * CG_MIB; size *= 3) {
        errno = EDOM;
        void *pointer = UNSEEN(malloc)(size);
        pointer = UNSEEN(realloc)(pointer, 2 * size);
        UNSEEN(free)(pointer);
        int after = errno;
        ck_assert_int_eq(after, EDOM);
    }
}

static volatile int vettings;
static volatile bool is_allowed;

bool cg_event_will_free_foreign(uintptr_t address, const struct cg_caller *caller) {
    vettings += address && caller->pc;
    return is_allowed;
}

START_TEST(foreign_pointers_are_vetted_and_passed_on) {
    void *pointer = __libc_malloc(100);
    vettings = 0;
    UNSEEN(free)(pointer);
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): that free was dropped
    ck_assert_ptr_null(UNSEEN(realloc)(pointer, 200));
    is_allowed = true;
    pointer = UNSEEN(realloc)(pointer, 5000);
    ck_assert(!cg_heap_owns((uintptr_t)pointer) && malloc_usable_size(pointer) >= 5000);
    delete_array_sized(pointer, 5000);
    ck_assert_int_eq(vettings, 4);
}

START_TEST(operators_use_guarded_blocks) {
    start_heap();
    delete_aligned(expect_block(new_aligned(24, 512), 24, 512), 512);
    delete_array_sized(NULL, 0);
    char *array = expect_block(new_array(12), 12, 16);
    expect_silence();
    ((volatile char *)array)[12] = 0;
    delete_array_sized(array, 12);
    ck_assert_int_eq(seen.damages, 1);
}

Suite *test_suite(void) {
    return SUITE_OF("heap_entry", each_function_gives_what_was_asked,
                    failures_set_errno_and_keep_the_block, success_leaves_errno_alone,
                    foreign_pointers_are_vetted_and_passed_on, operators_use_guarded_blocks);
}
