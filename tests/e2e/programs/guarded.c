/* Guarded locals, and each way out of their scope. Also built as C++ and by nvcc. */
#include "common.h"

#include <cuguard.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdint.h>

#define APART __attribute__((noinline))

void before_scenario(void) {
    char first = 0;
    OK(cudaMemcpy(&first, device_scratch(), 1, DOWN));
}

APART static void fill(volatile int *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        values[i] = 7;
}

/* Overwrites dead frames, so that a guarded local that was not forgotten looks damaged. */
APART static void reuse_stack(void) {
    int wide[4096];
    fill(wide, 4096);
    OK(cudaMemcpy(device_scratch(), wide, sizeof wide, UP));
    OK(cuguard_check_all());
}

APART static void overrun(void) {
    CUGUARD_LOCAL(int, buffer, 10);
    fill(buffer, pick(11, 10));
}

SCENARIO(at_end) {
    overrun();
}

SCENARIO(before_start) {
    CUGUARD_LOCAL(int, buffer, 10);
    fill(buffer - pick(1, 0), 1);
}

SCENARIO(at_return) {
    CUGUARD_LOCAL(int, buffer, 10);
    fill(buffer, pick(12, 10));
    if (buffer[0] == 7)
        return;
    REQUIRE(false);
}

SCENARIO(at_break) {
    for (int round = 0;; round++) {
        CUGUARD_LOCAL(int, buffer, 10);
        fill(buffer, round == 5 ? pick(11, 10) : 10);
        if (round == 5)
            break;
    }
    REQUIRE(fixed);
}

SCENARIO(at_unrelated_copy) {
    CUGUARD_LOCAL(int, buffer, 10);
    char other = 0;
    fill(buffer, pick(11, 10));
    OK(cudaMemcpy(&other, device_scratch(), 1, DOWN));
    REQUIRE(fixed);
}

SCENARIO(copy_too_long) {
    CUGUARD_LOCAL(int, buffer, 10);
    TRY(cudaMemcpy(buffer, device_scratch(), CUGUARD_SIZEOF(buffer) + pick(4, 0), DOWN));
}

static jmp_buf target;

APART static void descend(int depth, void (*at_bottom)(void)) {
    CUGUARD_LOCAL(int, level, 3);
    fill(level, 3);
    depth ? descend(depth - 1, at_bottom) : at_bottom();
}

static void jump(void) {
    longjmp(target, 1);
}

SCENARIO(after_longjmp) {
    CUGUARD_LOCAL(int, buffer, 10);
    for (volatile int round = 0; round < 300; round = round + 1) {
        if (!setjmp(target))
            descend(round % 20, jump);
        reuse_stack();
    }
    fill(buffer, pick(11, 10));
}

SCENARIO(under_recursion) {
    descend(3000, overrun);
}

static void leave_thread(void) {
    pthread_exit(NULL);
}

static void *work(void *is_last) {
    for (int round = 0; round < 50; round++)
        descend(round, reuse_stack);
    descend(5, is_last ? overrun : leave_thread);
    return NULL;
}

SCENARIO(in_thread) {
    pthread_t workers[4];
    for (int i = 0; i < 4; i++)
        OK(pthread_create(&workers[i], NULL, work, NULL));
    for (int i = 0; i < 4; i++)
        OK(pthread_join(workers[i], NULL));
    OK(pthread_create(&workers[0], NULL, work, workers));
    OK(pthread_join(workers[0], NULL));
}

SCENARIO(is_aligned) {
    CUGUARD_LOCAL(char, odd, 3);
    CUGUARD_LOCAL(long double, wide, 2);
    odd[2] = 1;
    REQUIRE((uintptr_t)wide % __alignof__(long double) == 0 && CUGUARD_SIZEOF(odd) == 3);
}
