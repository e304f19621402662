// Programs that end with status 0 while another thread, or the driver, is busy.
#include "common.h"
#include "stand_ins.h"

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cuda.h>
#include <pthread.h>
#include <unistd.h>

static std::atomic<bool> has_main_ended, may_go, is_going;

static void start_worker(void *(*routine)(void *), void *argument) {
    pthread_t thread;
    OK(pthread_create(&thread, nullptr, routine, argument));
}

static void let_worker_go() {
    may_go = true;
    while (!is_going)
        usleep(1000);
    usleep(200000);
}

// cuguard calls this as its last check begins, so a pause here stands in for a large heap.
extern "C" int on_exit(void (*handler)(int, void *), void *argument) noexcept {
    int result = ((decltype(&on_exit))dlsym(RTLD_NEXT, "on_exit"))(handler, argument);
    if (has_main_ended.exchange(false))
        let_worker_go();
    return result;
}

static void *end_the_process(void *) {
    while (!may_go)
        usleep(1000);
    puts("the worker gives up");
    is_going = true;
    if (is_variant("exit"))
        exit(1);
    if (is_variant("_exit"))
        _exit(1);
    if (is_variant("abort"))
        abort();
    if (is_variant("handled_crash"))
        signal(SIGSEGV, _exit);
    *(volatile char *)pick(8, 8) = 1;
    return nullptr;
}

SCENARIO(worker_ends_after_destructors) {
    device_scratch();
    start_worker(end_the_process, nullptr);
    has_main_ended = true;
}

__global__ void spin(void *, long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {
    }
}

static void *free_behind_long_work(void *block) {
    spin<<<1, 1>>>(block, pick(10000000000, 1));
    if (!fixed && simulator_export("cuguard_simulator_observe"))
        OK(cudaLaunchHostFunc(
            nullptr, [](void *) { pause(); }, nullptr));
    is_going = true;
    cudaFree(block);
    return nullptr;
}

SCENARIO(worker_is_in_a_call) {
    void *block;
    device_scratch();
    OK(cudaMalloc(&block, BYTES));
    start_worker(free_behind_long_work, block);
    let_worker_go();
}

// cuguard does not intercept this call. Its fault stands in for a signal at a bad moment.
SCENARIO(handler_exits_from_the_driver) {
    size_t total;
    CUcontext context;
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
    signal(SIGSEGV, [](int) { exit(0); });
    OK(cuCtxGetLimit(fixed ? &total : (size_t *)8, CU_LIMIT_STACK_SIZE));
    raise(SIGSEGV);
}
