/* Threads, forks, signals and exits that meet inside cuguard. */
#include "common.h"

#include <cuda.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    THREADS = 8,
    SHELVES = 256,
    HANDLER_STATUS = 7,
    INTERRUPTED_CHILDREN = 100
};

/* Threads free one another's blocks. */
static void *_Atomic shelves[SHELVES];
static atomic_long rounds_done;
static pthread_barrier_t barrier;

static void replace_a_block(unsigned *seed) {
    size_t size = 1 + (size_t)rand_r(seed) % ((size_t)16 << rand_r(seed) % 16);
    char *block = rand_r(seed) % 4 ? malloc(size) : realloc(calloc(1, size / 2 + 1), size);
    REQUIRE(block);
    block[0] = block[size - 1] = 1;
    free(atomic_exchange(&shelves[rand_r(seed) % SHELVES], block));
}

static void churn(unsigned seed, int count) {
    while (count--)
        replace_a_block(&seed);
}

/* A round trip through heap, pinned, device and stack memory. False if a call failed. */
static bool copies_arrive(unsigned char mark) {
    unsigned char back[BYTES];
    void *device = NULL;
    void *pinned = NULL;
    cudaStream_t stream = NULL;
    void *heap = memset(malloc(BYTES), mark, BYTES);
    bool has_worked = !cudaStreamCreate(&stream) && !cudaMalloc(&device, BYTES) &&
                      !cudaMallocHost(&pinned, BYTES) &&
                      !cudaMemcpyAsync(device, heap, BYTES, UP, stream) &&
                      !cudaMemcpyAsync(pinned, device, BYTES, DOWN, stream) &&
                      !cudaStreamSynchronize(stream) && !cudaMemcpy(back, device, BYTES, DOWN) &&
                      !cudaMemcpy(device, pinned, BYTES, UP) && !memcmp(back, heap, BYTES) &&
                      !cudaFreeHost(pinned) && !cudaFree(device) && !cudaStreamDestroy(stream);
    free(heap);
    return has_worked;
}

static void start_threads(pthread_t threads[THREADS], void *(*routine)(void *)) {
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (size_t i = 0; i < THREADS; i++)
        OK(pthread_create(&threads[i], NULL, routine, (void *)i));
}

static void run_threads(void *(*routine)(void *)) {
    pthread_t threads[THREADS];
    start_threads(threads, routine);
    for (size_t i = 0; i < THREADS; i++)
        OK(pthread_join(threads[i], NULL));
}

static int status_of(pid_t child) {
    int status = -1;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
    return status;
}

static void *live_briefly(void *seed) {
    churn((unsigned)(size_t)seed, 50);
    return NULL;
}

static void start_and_join_a_thread(size_t seed) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, live_briefly, (void *)seed));
    OK(pthread_join(thread, NULL));
}

static void *do_everything(void *number) {
    for (unsigned round = 0; round < 12; round++) {
        unsigned seed = round * THREADS + (unsigned)(size_t)number;
        churn(seed, 300);
        REQUIRE(copies_arrive(seed));
        start_and_join_a_thread(seed);
        if (round % 3)
            continue;
        pid_t child = fork();
        if (!child) {
            churn(seed, 300);
            start_and_join_a_thread(seed);
            (round % 2 ? exit : _exit)(0);
        }
        OK(status_of(child));
    }
    return NULL;
}

SCENARIO(everything_at_once) {
    OK(cudaFree(NULL));
    run_threads(do_everything);
}

static void *copy_after_barrier(void *number) {
    pthread_barrier_wait(&barrier);
    REQUIRE(copies_arrive((size_t)number));
    return NULL;
}

SCENARIO(first_calls_at_once) {
    run_threads(copy_after_barrier);
}

/* Half of the threads make a bad copy, and half write past a block. */
static void *err_after_barrier(void *number) {
    char *block = malloc(BYTES);
    pthread_barrier_wait(&barrier);
    if ((size_t)number % 2)
        TRY(cudaMemcpy(block, device_scratch(), pick(BYTES + 1, BYTES), DOWN));
    else
        block[pick(BYTES, 0)] = 1;
    free(block);
    return NULL;
}

SCENARIO(findings_at_once) {
    device_scratch();
    run_threads(err_after_barrier);
}

static void *crash_after_barrier(void *unused) {
    pthread_barrier_wait(&barrier);
    *(volatile char *)pick(8, 8) = 1;
    return unused;
}

SCENARIO(crashes_at_once) {
    device_scratch();
    run_threads(crash_after_barrier);
}

/* Calls start to fail once the runtime is unloading. */
static void *copy_until_the_end(void *number) {
    while (copies_arrive((size_t)number))
        churn((unsigned)rounds_done++, 20);
    pause();
    return NULL;
}

SCENARIO(exit_beside_calls) {
    pthread_t threads[THREADS];
    device_scratch();
    start_threads(threads, copy_until_the_end);
    while (rounds_done < 50)
        usleep(1000);
    volatile char *block = malloc(BYTES);
    block[pick(BYTES, 0)] = 1;
    exit(0); // NOLINT(clang-analyzer-unix.Malloc)
}

static void release_in_host_function(void *block) {
    free(block);
    churn((unsigned)rounds_done++, 20);
}

static void *free_on_stream(void *unused) {
    void *device = NULL;
    cudaStream_t stream = NULL;
    OK(cudaMalloc(&device, BYTES));
    OK(cudaStreamCreate(&stream));
    for (int round = 0; round < 20; round++) {
        char *block = calloc(1, BYTES);
        OK(cudaMemcpyAsync(device, block, BYTES, UP, stream));
        OK(cudaMemcpyAsync(block, device, BYTES, DOWN, stream));
        block[pick(BYTES, 0)] = 1;
        OK(cudaLaunchHostFunc(stream, release_in_host_function, block));
        if (round % 4 == 0)
            REQUIRE(copies_arrive(round));
    }
    OK(cudaFree(device));
    OK(cudaStreamSynchronize(stream));
    OK(cudaStreamDestroy(stream));
    return unused;
}

SCENARIO(free_in_host_functions) {
    run_threads(free_on_stream);
    REQUIRE(rounds_done == 20L * THREADS);
}

static void interrupt_after(long microseconds, long period, void (*handler)(int)) {
    OK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART},
                 NULL));
    OK(setitimer(ITIMER_REAL, &(struct itimerval){{0, period}, {0, microseconds}}, NULL));
}

static void call_fortified(int number) {
    char from[16] = {(char)number};
    char to[sizeof from];
    __builtin___memcpy_chk(to, from, pick(sizeof to, sizeof to), sizeof to);
    rounds_done += to[0] == SIGALRM;
}

SCENARIO(handler_calls_fortified) {
    device_scratch();
    interrupt_after(200, 200, call_fortified);
    for (unsigned seed = 0; rounds_done < 500; seed++)
        churn(seed, 100);
}

/* What static destructors do. It is not safe in a handler, but with one thread glibc takes no
 * lock, and many programs end so. */
static void tidy_up(void) {
    for (size_t i = 0; i < SHELVES; i++)
        free(atomic_exchange(&shelves[i], NULL));
    churn(1, 300);
}

static void end_by_exit(int number) {
    (void)number;
    exit(HANDLER_STATUS);
}

static void end_at_once(int number) {
    (void)number;
    _exit(HANDLER_STATUS);
}

static void end_by_crash(int number) {
    *(volatile int *)pick(8, 8) = number;
}

/* Without the runtime, whose own exit handler would wait for the interrupted call. */
static void copy_by_driver(void) {
    static CUcontext context;
    CUdeviceptr device = 0;
    if (!context)
        OK(cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context));
    void *block = calloc(1, BYTES);
    OK(cuMemAlloc(&device, BYTES) || cuMemcpyHtoDAsync(device, block, BYTES, NULL));
    OK(cuCtxSynchronize() || cuMemFree(device));
    free(atomic_exchange(&shelves[device / PAGE % SHELVES], block));
}

static void work_a_little(unsigned seed) {
    churn(seed, 5);
    if (is_variant("cuda"))
        copy_by_driver();
}

/* Each child is a process of its own, which CUDA serves, and is interrupted at another point. */
static void interrupt_children(void (*handler)(int), int count, int expected_status) {
    for (int i = 0; i < count; i++) {
        pid_t child = fork();
        if (child) {
            REQUIRE(status_of(child) == expected_status);
            continue;
        }
        work_a_little(0);
        atexit(tidy_up);
        interrupt_after(500 + 37L * i, 0, handler);
        for (unsigned seed = i;; seed++)
            work_a_little(seed);
    }
}

SCENARIO(handler_exits) {
    interrupt_children(end_by_exit, INTERRUPTED_CHILDREN, W_EXITCODE(HANDLER_STATUS, 0));
}

SCENARIO(handler_exits_at_once) {
    interrupt_children(end_at_once, INTERRUPTED_CHILDREN / 4, W_EXITCODE(HANDLER_STATUS, 0));
}

SCENARIO(handler_crashes) {
    interrupt_children(end_by_crash, INTERRUPTED_CHILDREN / 10, SIGSEGV);
}
