// When cuguard stops the host to look for leaks.
#include "common.h"

#include <ctime>
#include <sys/syscall.h>
#include <unistd.h>

constexpr int STEPS = 200;
static thread_local int looks;

// Only a look reads this clock.
extern "C" int clock_gettime(clockid_t clock, timespec *now) noexcept {
    looks += clock == CLOCK_THREAD_CPUTIME_ID;
    return syscall(SYS_clock_gettime, clock, now);
}

__global__ void nothing() {}

static void queue_work() {
    for (int i = 0; i < 6; i++)
        nothing<<<1, 1>>>();
}

SCENARIO(waits_in_each_step) {
    for (int step = 0; step < STEPS; step++) {
        const int before = looks;
        queue_work();
        REQUIRE(!step || looks == before); // the first launch sets the runtime up
        OK(cudaDeviceSynchronize());
        if (!step)
            looks = 0;
    }
    REQUIRE(looks);
}

SCENARIO(never_waits) {
    queue_work();
    looks = 0;
    for (int step = 0; step < STEPS; step++)
        queue_work();
    REQUIRE(looks);
}
