// Frames that are overrun, for the checks that a compiler flag adds at a function's exit.
#include "common.h"

#include <csetjmp>
#include <cstring>
#include <thread>

#define APART extern "C" __attribute__((noinline))

void before_scenario() {
    char first = 0;
    OK(cudaMemcpy(&first, device_scratch(), 1, DOWN));
}

APART void fill(volatile int *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        values[i] = 0x41414141;
}

APART int smash(size_t count) {
    int buffer[10];
    fill(buffer, count);
    return buffer[0];
}

// Leaves room above the overrun, so that it ends within the stack.
APART void with_headroom(void (*work)()) {
    int headroom[64];
    fill(headroom, 64);
    work();
}

static void overrun() {
    with_headroom([] { smash(pick(50, 10)); });
}

SCENARIO(plain) {
    overrun();
}

APART void recurse(int depth, void (*at_bottom)()) {
    depth ? recurse(depth - 1, at_bottom) : at_bottom();
}

SCENARIO(under_recursion) {
    recurse(5000, overrun);
}

SCENARIO(after_recursion) {
    recurse(20000, [] {});
    overrun();
}

SCENARIO(after_longjmp) {
    static jmp_buf target;
    for (volatile int round = 0; round < 2000; round = round + 1)
        if (!setjmp(target))
            recurse(round % 50, [] { longjmp(target, 1); });
    overrun();
}

SCENARIO(after_exception) {
    int caught = 0;
    for (int round = 0; round < 200; round++) {
        try {
            recurse(round % 50, [] { throw 1; });
        } catch (int one) {
            caught += one;
        }
    }
    REQUIRE(caught == 200);
    overrun();
}

SCENARIO(in_thread) {
    std::thread quiet(recurse, 1000, [] {});
    std::thread(overrun).join();
    quiet.join();
}

static char *staging;

APART void use_staging() {
    OK(cudaMemcpy(staging, device_scratch(), BYTES, DOWN));
    staging[pick(BYTES, 0)] = 1;
}

SCENARIO(staging) {
    OK(cudaMallocHost((void **)&staging, BYTES));
    use_staging();
}

// Only the compiler knows the bounds of this.
__attribute__((alloc_size(1), weak)) void *from_pool(size_t bytes) {
    static char pool[256];
    return pool + pick(bytes, bytes);
}

APART void copy_name(size_t bytes) {
    static char source[64];
    void *name = from_pool(16);
    memcpy(name, source, bytes);
    OK(cudaMemcpy(device_scratch(), name, 16, UP));
}

SCENARIO(fortified) {
    copy_name(pick(64, 16));
}
