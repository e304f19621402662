/* Fatal signals, with and without evidence of corruption, and programs that handle their own. */
#include "common.h"
#include "small_stack.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static char *volatile page;
static sigjmp_buf recovery;

void before_scenario(void) {
    char first = 0;
    OK(cudaMemcpy(&first, device_scratch(), 1, DOWN));
    page = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(page != MAP_FAILED);
    if (is_variant("corrupt")) {
        static char *volatile block;
        block = malloc(BYTES);
        block[pick(BYTES, 0)] = 1;
    }
}

SCENARIO(segv) {
    if (!fixed)
        *page = 1; // @here
}

SCENARIO(bus) {
    int file = memfd_create("short", 0);
    OK(ftruncate(file, (off_t)pick(0, PAGE)));
    volatile char *bytes = mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, file, 0);
    *bytes = 1; // @here
}

/* Not every processor traps a division by zero, or uses the same signal for a trap. */
SCENARIO(fpe) {
    if (!fixed)
        raise(SIGFPE); // @here
}

SCENARIO(ill) {
    if (!fixed)
        raise(SIGILL); // @here
}

SCENARIO(abrt) {
    if (!fixed)
        abort(); // @here
}

__attribute__((noinline)) static size_t recurse(size_t depth) {
    volatile char frame[512];
    frame[0] = 1;
    return depth ? recurse(depth - 1) + frame[0] : 0;
}

static void *descend(void *unused) {
    REQUIRE(recurse(pick(1 << 30, 100)) > 0);
    return unused;
}

static void limit_main_stack(void) {
    struct rlimit limit;
    OK(getrlimit(RLIMIT_STACK, &limit));
    limit.rlim_cur = 2 << 20;
    OK(setrlimit(RLIMIT_STACK, &limit));
}

SCENARIO(recursion_in_main) {
    limit_main_stack();
    descend(NULL);
}

SCENARIO(recursion_in_thread) {
    run_on_small_stack(1 << 20, descend);
}

__attribute__((noinline)) static void hold_huge_array(void) {
    volatile char grid[4 << 20];
    for (size_t i = 0; i < sizeof grid; i += PAGE)
        grid[i] = 1;
}

SCENARIO(huge_frame) {
    if (!fixed)
        limit_main_stack();
    hold_huge_array();
}

static void *fill_weights(void *unused) {
    int weights[16];
    volatile int *volatile start = weights;
    volatile int *out = start;
    for (size_t i = 0, count = pick(1 << 30, 16); i < count; i++)
        out[i] = 1000;
    return unused;
}

SCENARIO(off_the_top_in_main) {
    fill_weights(NULL);
}

/* The stack is the test's own, so that what lies above it is known. */
SCENARIO(off_the_top_in_thread) {
    size_t bytes = 1 << 20;
    char *stack = mmap(NULL, bytes + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    OK(mprotect(stack, bytes, PROT_READ | PROT_WRITE));
    pthread_t worker;
    pthread_attr_t attributes;
    OK(pthread_attr_init(&attributes));
    OK(pthread_attr_setstack(&attributes, stack, bytes));
    OK(pthread_create(&worker, &attributes, fill_weights, NULL));
    OK(pthread_join(worker, NULL));
}

static void say_handled(void) {
    if (write(STDOUT_FILENO, "handled\n", 8) != 8)
        _exit(EXIT_FAILURE);
}

static void open_page(int number, siginfo_t *info, void *context) {
    REQUIRE(number == SIGSEGV && info->si_addr == page && context);
    OK(mprotect(page, PAGE, PROT_READ | PROT_WRITE));
    say_handled();
}

SCENARIO(handler_repairs) {
    struct sigaction action = {.sa_sigaction = open_page, .sa_flags = SA_SIGINFO}, seen;
    OK(sigaction(SIGSEGV, &action, NULL));
    OK(sigaction(SIGSEGV, NULL, &seen));
    REQUIRE(seen.sa_sigaction == open_page);
    *page = 1;
}

static void jump_out(int number) {
    say_handled();
    siglongjmp(recovery, number);
}

SCENARIO(handler_jumps) {
    REQUIRE(signal(SIGSEGV, jump_out) == SIG_DFL);
    for (volatile int round = 0; round < 3; round++)
        if (!sigsetjmp(recovery, 1))
            *page = 1;
}

SCENARIO(handler_survives_exhaustion) {
    static char own_stack[1 << 16];
    OK(sigaltstack(&(stack_t){.ss_sp = own_stack, .ss_size = sizeof own_stack}, NULL));
    OK(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = jump_out, .sa_flags = SA_ONSTACK},
                 NULL));
    limit_main_stack();
    if (!sigsetjmp(recovery, 1))
        recurse(1 << 30);
}

static struct sigaction previous;

/* As Python's faulthandler does. */
static void restore_and_raise(int number) {
    say_handled();
    sigaction(number, &previous, NULL);
    raise(number);
}

SCENARIO(handler_raises_again) {
    struct sigaction action = {.sa_handler = restore_and_raise, .sa_flags = SA_NODEFER};
    OK(sigaction(SIGSEGV, &action, &previous));
    if (!fixed)
        *page = 1;
}

static void just_return(int number) {
    REQUIRE(number == SIGSEGV);
    say_handled();
}

SCENARIO(handler_runs_once) {
    struct sigaction action = {.sa_handler = just_return, .sa_flags = SA_RESETHAND};
    OK(sigaction(SIGSEGV, &action, NULL));
    if (!fixed)
        *page = 1;
}
