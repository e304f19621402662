/* Copies that leave a local or a global variable. */
#include "common.h"

#include <alloca.h>
#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#define APART __attribute__((noinline))

struct cell {
    double density;
    int index;
};

double global_grid[12];
static short file_counts[7];

static int download(void *destination, size_t bytes) {
    return cudaMemcpy(destination, device_scratch(), bytes, DOWN);
}

void before_scenario(void) {
    device_scratch();
}

SCENARIO(scalar) {
    float residual = 0;
    TRY(cudaMemcpy(&residual, device_scratch(), pick(8, 4), DOWN)); // @here
}

SCENARIO(after_larger_scope) {
    void *device = device_scratch();
    {
        double earlier;
        OK(download(&earlier, sizeof earlier));
    }
    float norm;
    if (fixed)
        OK(download(&norm, sizeof norm));
    else
        OK(cudaMemcpy(&norm, device, sizeof(double), DOWN)); // @here
}

SCENARIO(array) {
    int buffer[10];
    TRY(cudaMemcpy(buffer, device_scratch(), pick(50, 10) * sizeof(int), DOWN)); // @here
}

SCENARIO(array_as_source) {
    double weights[3] = {0};
    TRY(cudaMemcpy(device_scratch(), weights + 1, pick(24, 16), UP)); // @here
}

/* The same stack has copied the same local soundly, many times. */
SCENARIO(late_in_a_loop) {
    double sums[4];
    for (size_t step = 0, last = pick(99, 99); step <= last; step++) {
        size_t extra = pick(step == last, 0);
        int error = cudaMemcpy(sums, device_scratch(), sizeof sums + extra, DOWN); // @here
        REQUIRE(!error == !extra);
    }
}

SCENARIO(far_and_late_in_a_loop) {
    double sums[4];
    for (size_t step = 0, last = pick(99, 99); step <= last; step++) {
        size_t extra = step == last ? pick(160, 0) : 0;
        int error = cudaMemcpy(sums, device_scratch(), sizeof sums + extra, DOWN); // @here
        REQUIRE(!error == !extra);
    }
}

SCENARIO(structure) {
    struct cell corner;
    TRY(cudaMemcpy(&corner, device_scratch(), pick(17, 16), DOWN)); // @here
}

SCENARIO(variable_length) {
    for (size_t count = 9; count >= 5; count -= 4) {
        int row[count + pick(0, 0)];
        OK(download(row, sizeof row + (count == 5 ? pick(1, 0) : 0)));
    }
}

APART static void download_below(int depth, void *destination, size_t bytes) {
    if (depth)
        download_below(depth - 1, destination, bytes);
    else
        TRY(download(destination, bytes));
}

SCENARIO(callers_frame) {
    long totals[4];
    download_below(20, totals, pick(40, 32));
}

__attribute__((always_inline)) static inline void fetch_norms(void) {
    float norms[3];
    TRY(download(norms, pick(16, 12)));
}

SCENARIO(inlined) {
    fetch_norms();
}

static void *fill_halo(void *halo) {
    TRY(download(halo, pick(28, 24)));
    return NULL;
}

SCENARIO(other_thread) {
    int halo[6];
    pthread_t worker;
    OK(pthread_create(&worker, NULL, fill_halo, halo));
    OK(pthread_join(worker, NULL));
}

static void *own_edge(void *unused) {
    int edge[6];
    fill_halo(edge);
    return unused;
}

SCENARIO(in_thread) {
    pthread_t worker;
    OK(pthread_create(&worker, NULL, own_edge, NULL));
    OK(pthread_join(worker, NULL));
}

SCENARIO(address_of_pointer) {
    float *values = malloc(64);
    TRY(cudaMemcpy(fixed ? values : (void *)&values, device_scratch(), 64, DOWN)); // @here
    free(values);
}

SCENARIO(global) {
    TRY(cudaMemcpy(global_grid, device_scratch(), pick(104, 96), DOWN)); // @here
}

SCENARIO(file_static) {
    TRY(cudaMemcpy(file_counts, device_scratch(), pick(15, 14), DOWN)); // @here
}

static void *volatile escaped;

/* The array is long, so that its start lies below every frame of the copy that follows. */
APART static void leak_local(void) {
    char gone[1 << 16];
    escaped = gone; // NOLINT(clang-analyzer-core.StackAddressEscape)
} // NOLINT(clang-analyzer-core.StackAddressEscape)

SCENARIO(returned_frame) {
    char alive[16];
    leak_local();
    TRY(cudaMemcpy(fixed ? alive : escaped, device_scratch(), sizeof alive, DOWN)); // @here
}

/* The rest are correct in both variants; their bounds are what cannot be known. */
SCENARIO(from_alloca) {
    size_t bytes = pick(200, 200);
    OK(download(alloca(bytes), bytes));
}

static void coroutine(void) {
    char local[200];
    OK(download(local, sizeof local));
}

SCENARIO(on_coroutine_stack) {
    ucontext_t caller, callee;
    size_t bytes = 1 << 20;
    void *stack = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(stack != MAP_FAILED);
    OK(getcontext(&callee));
    callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = bytes};
    callee.uc_link = &caller;
    makecontext(&callee, coroutine, 0);
    OK(swapcontext(&caller, &callee));
    OK(munmap(stack, bytes));
}

SCENARIO(coroutine_inside_local) {
    ucontext_t caller, callee;
    char stack[1 << 19];
    OK(getcontext(&callee));
    callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    callee.uc_link = &caller;
    makecontext(&callee, coroutine, 0);
    OK(swapcontext(&caller, &callee));
}
