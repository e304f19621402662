/* Correct programs that end contexts from an exit handler, while other threads work. */
#include "scenario.h"

#include <cuda.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    BYTES = 1000,
    PAGE = 4096,
    PINNED_BYTES = 4 << 20,
    PAIRS = 10,
    ENDED_CONTEXTS = 40,
    CALLS_UNDER_TEARDOWN = 1000
};

static CUcontext survivor;
static void (*late_work)(void);
static atomic_bool has_started, is_over;
static pthread_barrier_t barrier;

static CUcontext new_context(void) {
    CUcontext context = NULL;
#if CUDA_VERSION >= 13000
    OK(cuCtxCreate(&context, NULL, 0, 0));
#else
    OK(cuCtxCreate(&context, 0, 0));
#endif
    return context;
}

static void run_late_work(void) {
    late_work();
    puts("finished late_work");
}

/* Registered before the first CUDA call, so it runs after cuguard has seen the exit begin. */
static void do_at_exit(void (*work)(void)) {
    late_work = work;
    OK(atexit(run_late_work));
    OK(cuInit(0));
    survivor = new_context();
}

static void await(const atomic_bool *flag) {
    while (!*flag)
        usleep(100);
}

static void *end_own_context(void *pinned) {
    CUcontext context = new_context();
    OK(cuMemAllocHost(pinned, PINNED_BYTES));
    pthread_barrier_wait(&barrier);
    OK(cuCtxDestroy(context));
    return NULL;
}

static void copy_from_reused_address(CUdeviceptr to, const void *old) {
    char *page = mmap((void *)((uintptr_t)old / PAGE * PAGE), PAGE, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(page != MAP_FAILED);
    OK(cuMemcpyHtoD(to, page + PAGE - BYTES, BYTES));
    OK(munmap(page, PAGE));
}

static void end_in_pairs(void) {
    CUdeviceptr device = 0;
    OK(cuMemAlloc(&device, BYTES));
    OK(pthread_barrier_init(&barrier, NULL, 2));
    for (int pair = 0; pair < PAIRS; pair++) {
        pthread_t threads[2];
        void *pinned[2];
        for (int i = 0; i < 2; i++)
            OK(pthread_create(&threads[i], NULL, end_own_context, &pinned[i]));
        for (int i = 0; i < 2; i++)
            OK(pthread_join(threads[i], NULL));
        for (int i = 0; i < 2; i++)
            copy_from_reused_address(device, pinned[i]);
    }
    OK(cuMemFree(device));
}

SCENARIO(two_contexts_end_at_once) {
    do_at_exit(end_in_pairs);
}

static void *use_survivor(void *unused) {
    CUdeviceptr padded = 0;
    OK(cuCtxSetCurrent(survivor));
    OK(cuMemAlloc(&padded, BYTES));
    while (!is_over) {
        CUdeviceptr pooled = 0;
        size_t bytes = 0;
        OK(cuMemAllocAsync(&pooled, BYTES, NULL));
        OK(cuMemsetD8Async(pooled, 0, BYTES, NULL));
        OK(cuMemFreeAsync(pooled, NULL));
        OK(cuStreamSynchronize(NULL));
        OK(cuMemGetAddressRange(NULL, &bytes, padded));
        REQUIRE(bytes == BYTES);
        has_started = true;
    }
    OK(cuMemFree(padded));
    return unused;
}

static void end_beside_worker(void) {
    pthread_t worker;
    OK(pthread_create(&worker, NULL, use_survivor, NULL));
    await(&has_started);
    for (int i = 0; i < ENDED_CONTEXTS; i++) {
        CUcontext context = new_context();
        usleep(1000);
        OK(cuCtxDestroy(context));
    }
    is_over = true;
    OK(pthread_join(worker, NULL));
}

SCENARIO(other_context_works_on) {
    do_at_exit(end_beside_worker);
}

static void wait_for_worker(void *unused) {
    (void)unused;
    has_started = true;
    await(&is_over);
}

static void *call_many_times(void *unused) {
    OK(cuCtxSetCurrent(survivor));
    await(&has_started);
    for (int i = 0; i < CALLS_UNDER_TEARDOWN; i++) {
        usleep(100);
        OK(cuStreamSynchronize(NULL));
    }
    is_over = true;
    return unused;
}

static void end_behind_worker(void) {
    pthread_t worker;
    CUcontext context = new_context();
    OK(cuLaunchHostFunc(NULL, wait_for_worker, NULL));
    OK(pthread_create(&worker, NULL, call_many_times, NULL));
    OK(cuCtxDestroy(context));
    OK(pthread_join(worker, NULL));
}

SCENARIO(end_waits_for_other_calls) {
    do_at_exit(end_behind_worker);
}
