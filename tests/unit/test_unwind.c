#include "runner.h"

#include "os/os.h"
#include "os/thread.h"
#include "unwind/unwind.h"
#include <alloca.h>
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <ucontext.h>

enum {
    MAX_FRAMES = 128,
    STACK_BYTES = 256 * 1024
};

/* Keeps a variable in memory, and the call before it from becoming a jump. */
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static volatile size_t unknown_size = 5000;
static int comparisons;

static size_t walk_to_end(struct cg_cursor *cursor, uintptr_t *pcs) {
    size_t count = 0;
    while (count < MAX_FRAMES && cg_unwind_step(cursor))
        pcs[count++] = cursor->pc;
    return count;
}

/* Twice, for the interpreter and for its cache. */
static CG_NOINLINE void compare_with_libgcc(void) {
    void *expected[MAX_FRAMES];
    size_t expected_count = backtrace(expected, MAX_FRAMES);
    for (int round = 0; round < 2; round++) {
        struct cg_cursor cursor;
        uintptr_t pcs[MAX_FRAMES];
        cg_unwind_here(&cursor);
        ck_assert_uint_eq(cursor.function, (uintptr_t)compare_with_libgcc);
        size_t count = walk_to_end(&cursor, pcs);
        ck_assert_uint_eq(count + 1, expected_count);
        for (size_t i = 0; i < count; i++)
            ck_assert_uint_eq(pcs[i], (uintptr_t)expected[i + 1]);
    }
    comparisons++;
}

static void descend(uint64_t shapes);

static CG_NOINLINE void plain_frame(uint64_t shapes) {
    descend(shapes);
    KEEP(shapes);
}

static CG_NOINLINE void large_frame(uint64_t shapes) {
    char bytes[9000];
    descend(shapes);
    KEEP(bytes);
}

static CG_NOINLINE void alloca_frame(uint64_t shapes) {
    char *bytes = alloca(unknown_size);
    descend(shapes);
    KEEP(bytes);
}

static CG_NOINLINE void aligned_frame(uint64_t shapes) {
    _Alignas(256) char bytes[256];
    descend(shapes);
    KEEP(bytes);
}

/* On x86-64, gcc describes this one with DWARF expressions. */
static CG_NOINLINE void aligned_alloca_frame(uint64_t shapes) {
    _Alignas(64) char aligned[64];
    char *bytes = alloca(unknown_size);
    KEEP(aligned);
    descend(shapes);
    KEEP(bytes);
}

/* An epilogue in mid-function makes the compiler remember and restore its state. */
static CG_NOINLINE void early_exit_frame(uint64_t shapes) {
    if (CG_LIKELY(cg_page_size() == 1))
        return;
    descend(shapes);
    KEEP(shapes);
}

static int compare_and_descend(const void *left, const void *right) {
    descend(*(const uint64_t *)left);
    KEEP(right);
    return 0;
}

static CG_NOINLINE void qsort_frame(uint64_t shapes) {
    uint64_t pair[] = {shapes, shapes};
    qsort(pair, CG_COUNT(pair), sizeof pair[0], compare_and_descend);
}

static volatile uint64_t shapes_for_handler;

static void descend_in_handler(int number) {
    descend(shapes_for_handler);
    KEEP(number);
}

static CG_NOINLINE void signal_frame(uint64_t shapes) {
    struct sigaction action = {.sa_handler = descend_in_handler,
                               .sa_flags = SA_NODEFER | SA_ONSTACK};
    sigaction(SIGUSR1, &action, NULL);
    shapes_for_handler = shapes;
    raise(SIGUSR1);
    KEEP(shapes);
}

/* Each three bits choose one frame. */
static void descend(uint64_t shapes) {
    static void (*const frames[])(uint64_t) = {
        plain_frame,          large_frame,      alloca_frame, aligned_frame,
        aligned_alloca_frame, early_exit_frame, qsort_frame,  signal_frame};
    if (shapes)
        frames[shapes % 8](shapes / 8);
    else
        compare_with_libgcc();
}

#ifdef __aarch64__
/* gcc describes such a frame in terms of the vector's length. */
__attribute__((target("+sve"))) static CG_NOINLINE void scalable_frame(void) {
    __SVFloat64_t vector;
    KEEP(&vector);
    compare_with_libgcc();
    KEEP(&vector);
}

START_TEST(agrees_with_libgcc_on_scalable_vectors) {
    if (getauxval(AT_HWCAP) & HWCAP_SVE)
        scalable_frame();
    else
        compare_with_libgcc();
    ck_assert_int_eq(comparisons, 1);
}
END_TEST

/* The context is made by hand, since few processors and emulators have this trap. */
START_TEST(a_trapped_authentication_is_a_bad_return) {
    static const uint32_t autiasp = 0xd50323bf, undefined = 0;
    ucontext_t context = {.uc_mcontext.pc = (uintptr_t)&autiasp};
    ck_assert_int_eq(cg_context_bad_return(&context, SIGILL, 0, false), CG_RETURN_AT_PC);
    context.uc_mcontext.pc = (uintptr_t)&undefined;
    ck_assert_int_eq(cg_context_bad_return(&context, SIGILL, 0, false), CG_RETURN_NOT_TO_BLAME);
}
END_TEST

START_TEST(a_tagged_address_is_as_usable_as_its_target) {
    const uintptr_t tag = (uintptr_t)0x2a << 56;
    ck_assert(cg_is_readable(tag | (uintptr_t)&comparisons));
    ck_assert(cg_is_writable(tag | (uintptr_t)&comparisons));
    ck_assert(!cg_is_readable(tag | 8));
}
END_TEST

#define PROCESSOR_TESTS                                                                            \
    , agrees_with_libgcc_on_scalable_vectors, a_trapped_authentication_is_a_bad_return,            \
        a_tagged_address_is_as_usable_as_its_target
#else
#define PROCESSOR_TESTS
#endif

static void compare_random_stacks(void) {
    uint64_t seed = 1;
    for (int i = 0; i < 100; i++)
        descend(next_random(&seed) >> 40);
    ck_assert_int_ge(comparisons, 100);
}

START_TEST(agrees_with_libgcc_within_known_bounds) {
    cg_thread_learn_stack();
    compare_random_stacks();
}
END_TEST

START_TEST(agrees_with_libgcc_within_unknown_bounds) {
    compare_random_stacks();
}
END_TEST

START_TEST(agrees_with_libgcc_across_an_alternate_stack) {
    cg_thread_learn_stack();
    stack_t alternate = {.ss_sp = cg_pages_map(STACK_BYTES), .ss_size = STACK_BYTES};
    ck_assert_int_eq(sigaltstack(&alternate, NULL), 0);
    compare_random_stacks();
}
END_TEST

static void *compare_in_thread(void *unused) {
    cg_thread_learn_stack();
    compare_random_stacks();
    return unused;
}

START_TEST(agrees_with_libgcc_in_a_thread) {
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, compare_in_thread, NULL), 0);
    pthread_join(thread, NULL);
    ck_assert_int_ge(comparisons, 100);
}
END_TEST

START_TEST(agrees_with_libgcc_in_a_coroutine) {
    cg_thread_learn_stack();
    ucontext_t outside, inside;
    getcontext(&inside);
    inside.uc_stack = (stack_t){.ss_sp = cg_pages_map(STACK_BYTES), .ss_size = STACK_BYTES};
    inside.uc_link = &outside;
    makecontext(&inside, compare_random_stacks, 0);
    swapcontext(&outside, &inside);
    ck_assert_int_ge(comparisons, 100);
}
END_TEST

static uintptr_t outer_registers[CG_REGISTER_COUNT];

static CG_NOINLINE void inspect_own_frame(const char *callers_local) {
    __builtin_unwind_init(); /* saves every callee-saved register */
    struct cg_caller caller = CG_CALLER();
    struct cg_cursor inner, outer, other;
    cg_unwind_here(&inner);
    ck_assert(inner.sp <= (uintptr_t)&inner && (uintptr_t)&inner < inner.cfa);
    ck_assert_uint_eq(cg_code_address(*(uintptr_t *)cg_unwind_return_slot(&inner)), caller.pc);

    outer = inner;
    ck_assert(cg_unwind_step(&outer));
    ck_assert_uint_eq(outer.sp, inner.cfa);
    ck_assert(outer.sp <= (uintptr_t)callers_local && (uintptr_t)callers_local < outer.cfa);
    for (unsigned number = 0; number < CG_REGISTER_COUNT + 40; number++) {
        bool is_saved = number < CG_REGISTER_COUNT && (uint32_t)CG_CALLEE_SAVED >> number & 1;
        uintptr_t value = 0;
        ck_assert(cg_unwind_register(&outer, number, &value) ==
                  (is_saved || number == CG_REGISTER_SP));
        if (is_saved)
            ck_assert_uint_eq(*(uintptr_t *)cg_unwind_saved_slot(&inner, number), value);
        if (number == CG_REGISTER_FP)
            ck_assert_uint_eq(value, outer_registers[number]);
    }

    cg_unwind_from_caller(&other, &caller);
    ck_assert_uint_eq(other.cfa, outer.cfa);
    ck_assert_uint_eq(other.function, outer.function);
}

START_TEST(finds_frames_registers_and_their_slots) {
    char *local = alloca(unknown_size);
    cg_capture_registers(outer_registers);
    inspect_own_frame(local);
    KEEP(local);
}
END_TEST

static sigjmp_buf recovery;
static struct cg_cursor at_fault;
static uintptr_t fault_pcs[MAX_FRAMES], fault_pc;
static size_t fault_pc_count;
static enum cg_fault_access fault_access;

static void on_fault(int number, siginfo_t *information, void *context) {
    (void)information;
    cg_unwind_from_signal(&at_fault, context);
    struct cg_cursor cursor = at_fault;
    fault_pc_count = walk_to_end(&cursor, fault_pcs);
    fault_pc = cg_context_pc(context);
    fault_access = cg_context_fault_access(context);
    siglongjmp(recovery, number);
}

static CG_NOINLINE void provoke(void (*fault)(volatile char *)) {
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, NULL);
    char *page = cg_pages_map(cg_page_size());
    cg_pages_protect(page, cg_page_size(), PROT_NONE);
    if (!sigsetjmp(recovery, 1))
        fault(page);
    ck_assert(at_fault.is_interrupted);
    ck_assert_uint_eq(at_fault.pc, fault_pc);
    ck_assert_uint_ge(fault_pc_count, 2);
    ck_assert_uint_eq(fault_pcs[1], (uintptr_t)__builtin_return_address(0));
}

static void write_byte(volatile char *byte) {
    *byte = 1;
}

static void read_byte(volatile char *byte) {
    (void)*byte;
}

START_TEST(starts_at_a_fault) {
    provoke(write_byte);
    ck_assert_uint_eq(at_fault.function, (uintptr_t)write_byte);
}
END_TEST

START_TEST(a_fault_is_known_as_a_read_or_a_write) {
    provoke(write_byte);
    ck_assert_int_eq(fault_access, CG_FAULT_WRITE);
    provoke(read_byte);
    ck_assert_int_eq(fault_access, CG_FAULT_READ);
}
END_TEST

START_TEST(finds_the_caller_of_a_wild_pointer) {
    provoke((void (*)(volatile char *))unknown_size);
    ck_assert_uint_eq(at_fault.function, 0);
}
END_TEST

/* Overwrites what its caller saved, walks, and repairs the damage. */
static CG_NOINLINE size_t walk_smashed(uintptr_t fp, uintptr_t return_address) {
    struct cg_cursor cursor;
    cg_unwind_here(&cursor);
    cg_unwind_step(&cursor);
    volatile uintptr_t *fp_slot = (uintptr_t *)cg_unwind_saved_slot(&cursor, CG_REGISTER_FP);
    volatile uintptr_t *return_slot = (uintptr_t *)cg_unwind_return_slot(&cursor);
    uintptr_t old_fp = *fp_slot, old_return = *return_slot, pcs[MAX_FRAMES];
    *fp_slot = fp;
    *return_slot = return_address ? return_address : old_return;
    size_t count = walk_to_end(&cursor, pcs);
    *fp_slot = old_fp;
    *return_slot = old_return;
    return count;
}

static CG_NOINLINE size_t smashed_frame(uintptr_t fp, uintptr_t return_address) {
    char *bytes = alloca(unknown_size);
    size_t count = walk_smashed(fp, return_address);
    KEEP(bytes);
    return count;
}

START_TEST(ends_at_a_smashed_frame) {
    cg_thread_learn_stack();
    char *needs_fp = alloca(unknown_size);
    const uintptr_t junk[] = {
        0, 8, 0x4141414141414141, 0x7ffffffff000, UINTPTR_MAX - 7, (uintptr_t)needs_fp + 1};
    for (size_t i = 0; i < CG_COUNT(junk); i++) {
        ck_assert_uint_eq(smashed_frame(junk[i], 0), 1);
        ck_assert_uint_eq(smashed_frame(junk[i], junk[i]), 1);
    }
    KEEP(needs_fp);
}
END_TEST

START_TEST(survives_a_stack_of_random_code_addresses) {
    const size_t words = 512;
    size_t page = cg_page_size();
    char *pages = cg_pages_map(2 * page);
    cg_pages_protect(pages + page, page, PROT_NONE);
    uintptr_t *stack = (uintptr_t *)(pages + page) - words, pcs[MAX_FRAMES];
    uint64_t seed = 2;
    size_t steps = 0;
    for (int round = 0; round < 2000; round++) {
        for (size_t i = 0; i < words; i++) {
            uint64_t choice = next_random(&seed);
            stack[i] = choice % 4 ? (uintptr_t)qsort + (choice >> 44)
                                  : (uintptr_t)(stack + (choice >> 8) % (2 * words));
        }
        struct cg_caller caller = {stack[0], (uintptr_t)(stack + round % words), stack[1], 0};
        struct cg_cursor cursor;
        cg_unwind_from_caller(&cursor, &caller);
        steps += walk_to_end(&cursor, pcs);
    }
    ck_assert_uint_gt(steps, 100);
}
END_TEST

static void *routed_arguments[2];

static uintptr_t routed_target(void *first, const void *second) {
    ck_assert(first == routed_arguments[0] && second == routed_arguments[1]);
    struct cg_cursor cursor;
    cg_unwind_here(&cursor);
    cg_unwind_step(&cursor);
    return cursor.function;
}

CG_HIDDEN void *test_router(void *first, const void *second) {
    routed_arguments[0] = first;
    routed_arguments[1] = (void *)second;
    compare_with_libgcc();
    return (void *)routed_target;
}

uintptr_t test_routed(void *first, const void *second);
size_t test_length(const char *text);
CG_DEFINE_ROUTED_JUMP(test_routed, test_router);
CG_DEFINE_WEAK_HIDDEN_JUMP(test_length, strlen);

START_TEST(jumps_keep_arguments_and_caller) {
    struct cg_cursor here;
    cg_unwind_here(&here);
    ck_assert_uint_eq(test_routed(&here, "second"), here.function);
    ck_assert(routed_arguments[0] == &here);
    ck_assert_uint_eq(test_length("four"), 4);
}
END_TEST

Suite *test_suite(void) {
    return SUITE_OF(
        "unwind", agrees_with_libgcc_within_known_bounds, agrees_with_libgcc_within_unknown_bounds,
        agrees_with_libgcc_across_an_alternate_stack, agrees_with_libgcc_in_a_thread,
        agrees_with_libgcc_in_a_coroutine, finds_frames_registers_and_their_slots,
        starts_at_a_fault, a_fault_is_known_as_a_read_or_a_write,
        finds_the_caller_of_a_wild_pointer, ends_at_a_smashed_frame,
        survives_a_stack_of_random_code_addresses, jumps_keep_arguments_and_caller PROCESSOR_TESTS);
}
