/* The verdicts that need no debug information, and the evaluator of formulas. */
#include "canary/bounds.h"
#include "canary/bounds_formula.h"
#include "runner.h"
#include <pthread.h>
#include <signal.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    SIDE_STACK_BYTES = 256 * 1024
};

static char table[40];
static const char constant[24] = "constant";
__attribute__((section("entries"), used)) static long first_entry = 1, second_entry = 2;
extern char __start_entries[]; /* NOLINT(bugprone-reserved-identifier) */
static _Thread_local char per_thread[64];

static struct cg_bounds bounds;
static volatile uintptr_t target;
static volatile enum cg_bounds_verdict side_verdict;

static CG_NOINLINE enum cg_bounds_verdict judge(uintptr_t start, size_t bytes, bool is_write) {
    struct cg_caller caller = CG_CALLER();
    volatile enum cg_bounds_verdict verdict =
        cg_bounds_judge(&caller, 0, start, bytes, is_write, &bounds);
    return verdict;
}

static bool passes(enum cg_bounds_verdict verdict) {
    return verdict == CG_BOUNDS_FIT || verdict == CG_BOUNDS_UNKNOWN;
}

START_TEST(global_is_bounded) {
    ck_assert_int_eq(judge((uintptr_t)table + 8, 32, true), CG_BOUNDS_FIT);
    ck_assert_int_eq(judge((uintptr_t)table + 8, 33, true), CG_BOUNDS_PAST_VARIABLE);
    ck_assert_str_eq(bounds.block.name, "table");
    ck_assert_uint_eq(bounds.block.size, sizeof table);
}

START_TEST(constant_is_read_only) {
    ck_assert_int_eq(judge((uintptr_t)constant, sizeof constant, false), CG_BOUNDS_FIT);
    ck_assert_int_eq(judge((uintptr_t)constant, sizeof constant, true), CG_BOUNDS_READ_ONLY);
}

START_TEST(named_section_is_one_array) {
    ck_assert_int_eq(judge((uintptr_t)__start_entries, 2 * sizeof(long), true), CG_BOUNDS_UNKNOWN);
}

START_TEST(local_cannot_pass_its_frame) {
    char local[40];
    ck_assert(passes(judge((uintptr_t)local, sizeof local, true)));
    enum cg_bounds_verdict verdict = judge((uintptr_t)local, 2048, true);
    ck_assert(verdict == CG_BOUNDS_PAST_VARIABLE || verdict == CG_BOUNDS_PAST_ROOM);
    ck_assert_int_eq(bounds.block.space, CG_SPACE_STACK);
}

static CG_NOINLINE void leak_local(void) {
    char gone[512];
    target = (uintptr_t)gone; /* NOLINT(clang-analyzer-core.StackAddressEscape) */
} /* NOLINT(clang-analyzer-core.StackAddressEscape) */

START_TEST(returned_frame_is_seen) {
    leak_local();
    ck_assert_int_eq(judge(target, 8, true), CG_BOUNDS_RETURNED);
}

static void judge_target(void) {
    side_verdict = judge(target, 8, true);
}

static CG_NOINLINE void switch_from_deeper_frame(ucontext_t *back, ucontext_t *coroutine) {
    long live = 0;
    target = (uintptr_t)&live;
    swapcontext(back, coroutine);
    target = 0;
}

START_TEST(frame_below_coroutine_is_live) {
    char stack[SIDE_STACK_BYTES];
    ucontext_t back, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    coroutine.uc_link = &back;
    makecontext(&coroutine, judge_target, 0);
    switch_from_deeper_frame(&back, &coroutine);
    ck_assert_int_eq(side_verdict, CG_BOUNDS_UNKNOWN);
}

static void on_signal(int number) {
    (void)number;
    judge_target();
}

static CG_NOINLINE void raise_from_deeper_frame(void) {
    long live = 0;
    target = (uintptr_t)&live;
    ck_assert_int_eq(raise(SIGUSR1), 0);
    target = 0;
}

START_TEST(frame_below_signal_stack_is_live) {
    char stack[SIDE_STACK_BYTES];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise_from_deeper_frame();
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    ck_assert(passes(side_verdict));
}

static void *judge_thread_local(void *unused) {
    side_verdict = judge((uintptr_t)per_thread, sizeof per_thread, true);
    return unused;
}

START_TEST(memory_above_the_frames_is_unknown) {
    ck_assert_int_eq(judge((uintptr_t)environ, sizeof *environ, false) <= CG_BOUNDS_UNKNOWN, true);
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, judge_thread_local, NULL), 0);
    pthread_join(thread, NULL);
    ck_assert_int_eq(side_verdict, CG_BOUNDS_UNKNOWN);
}

static bool evaluate(const struct cg_term *terms, size_t count, uintptr_t *value) {
    struct cg_cursor frame;
    cg_unwind_here(&frame);
    return cg_formula_value(&(struct cg_formula){terms, count}, &frame, value);
}

START_TEST(formula_reads_a_length) {
    static const int32_t length = 7;
    const struct cg_term terms[] = {
        {CG_PUSH_CONSTANT, 0, (intptr_t)&length},
        {CG_LOAD, 0, sizeof length},
        {CG_PUSH_CONSTANT, 0, 8},
        {CG_MULTIPLY, 0, 0},
    };
    uintptr_t value = 0;
    ck_assert(evaluate(terms, CG_COUNT(terms), &value));
    ck_assert_uint_eq(value, 56);
}

START_TEST(broken_formula_fails) {
    const struct cg_term wild[] = {{CG_PUSH_CONSTANT, 0, 8}, {CG_LOAD, 0, 8}};
    const struct cg_term short_of_values[] = {{CG_PUSH_CONSTANT, 0, 8}, {CG_ADD, 0, 0}};
    const struct cg_term lost_register[] = {{CG_PUSH_REGISTER, 0, 0}};
    uintptr_t value = 0;
    ck_assert(!evaluate(wild, CG_COUNT(wild), &value));
    ck_assert(!evaluate(short_of_values, CG_COUNT(short_of_values), &value));
    ck_assert(!evaluate(lost_register, CG_COUNT(lost_register), &value));
}

Suite *test_suite(void) {
    return SUITE_OF("bounds", global_is_bounded, constant_is_read_only, named_section_is_one_array,
                    local_cannot_pass_its_frame, returned_frame_is_seen,
                    frame_below_coroutine_is_live, frame_below_signal_stack_is_live,
                    memory_above_the_frames_is_unknown, formula_reads_a_length,
                    broken_formula_fails);
}
