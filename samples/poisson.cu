// Solves -laplace(u) = f on the unit square, with u = 0 on its edge, by conjugate gradients.
// The source grows with each time step. Its solution is a multiple of x(1-x)y(1-y), for which the
// five-point stencil is exact, so the error that is printed is the solver's alone.
// --bug=NAME plants one mistake.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>

// To add a mistake, add a row here and ask for it with `planted` where it belongs.
#define BUGS(X)                                                                                    \
    X(STACK_OVERRUN, "stack-overrun", "fills int buffer[10] with 50 values")                       \
    X(STAGING_OVERRUN, "staging-overrun", "downloads doubles into a buffer sized for floats")      \
    X(WRONG_FREE, "wrong-free", "releases pinned memory with cudaFree")                            \
    X(LEAK, "leak", "never frees the two arrays of each step")                                     \
    X(EARLY_REUSE, "early-reuse", "refills a pinned buffer while its upload is queued")            \
    X(STREAM_RACE, "stream-race", "uploads in one stream what another has yet to clear")           \
    X(KERNEL_FAULT, "kernel-fault", "faults in a kernel, which a later copy reports")

#define AS_ENUMERATOR(id, name, effect) id,
#define AS_ROW(id, name, effect) {id, name, effect},
enum Bug {
    NO_BUG,
    BUGS(AS_ENUMERATOR)
};
static const struct {
    Bug id;
    const char *name, *effect;
} bugs[] = {BUGS(AS_ROW)};

constexpr int THREADS = 256;
constexpr int MAX_BLOCKS = 1024;
constexpr int MAX_SIZE = 8192;
constexpr int MAX_STEPS = 1000000;
constexpr int SIMULATED_ITERATIONS = 20;
constexpr long long LONG_KERNEL_CYCLES = 1000000000;
constexpr size_t WILD_OFFSET = 1ULL << 37;
constexpr double RESIDUAL_TOLERANCE = 1e-10; // relative to the source
constexpr double ERROR_TOLERANCE = 1e-6;

static struct {
    int size = 256; // inner points along a side
    int steps = 1;
    Bug bug = NO_BUG;
} options;

static bool planted(Bug bug) {
    return options.bug == bug;
}

static void check(cudaError_t result) {
    if (result == cudaSuccess)
        return;
    fprintf(stderr, "poisson: %s\n", cudaGetErrorString(result));
    exit(EXIT_FAILURE);
}

static void *simulator_fault_entry() {
    static void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    static void *entry = driver ? dlsym(driver, "cuguard_simulator_next_kernel_faults") : nullptr;
    return entry;
}

static bool is_simulated() {
    return simulator_fault_entry();
}

// The simulator runs no kernels, so it has to be told that the next one would fault.
static void announce_fault() {
    if (auto announce = (void (*)(int))simulator_fault_entry())
        announce(cudaErrorIllegalAddress);
}

#define FOR_EACH_POINT(i, size)                                                                    \
    for (int i = blockIdx.x * THREADS + threadIdx.x; i < (size) * (size); i += gridDim.x * THREADS)

// t(1-t) at the inner point `index` of a side.
__host__ __device__ double parabola(int index, int size) {
    double t = (index + 1.0) / (size + 1.0);
    return t * (1 - t);
}

// Every thread of a block calls this once; the block's total goes to its entry in `sums`.
__device__ void store_block_sum(double value, double *sums) {
    __shared__ double shared[THREADS];
    shared[threadIdx.x] = value;
    for (int half = THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            shared[threadIdx.x] += shared[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        sums[blockIdx.x] = shared[0];
}

// Stands for the rest of a simulation's step: the host runs ahead of it.
__global__ void other_physics(long long cycles) {
    for (long long begin = clock64(); clock64() - begin < cycles;) {
    }
}

// u = 0 and r = p = h*h*f, where f is a term in x plus a term in y; sums r.r.
__global__ void start(int size, const double *terms, double *u, double *r, double *p,
                      double *sums) {
    double h = 1 / (size + 1.0), sum = 0;
    FOR_EACH_POINT(i, size) {
        double f = terms[i % size] + terms[size + i / size];
        u[i] = 0;
        r[i] = p[i] = h * h * f;
        sum += r[i] * r[i];
    }
    store_block_sum(sum, sums);
}

// q = Ap, stored `offset` points along; sums p.q.
__global__ void apply_stencil(int size, size_t offset, const double *p, double *q, double *sums) {
    q += offset;
    double sum = 0;
    FOR_EACH_POINT(i, size) {
        int x = i % size, y = i / size;
        q[i] = 4 * p[i] - (x > 0 ? p[i - 1] : 0) - (x < size - 1 ? p[i + 1] : 0) -
               (y > 0 ? p[i - size] : 0) - (y < size - 1 ? p[i + size] : 0);
        sum += p[i] * q[i];
    }
    store_block_sum(sum, sums);
}

// u += alpha p and r -= alpha q; sums r.r.
__global__ void advance(int size, double alpha, const double *p, const double *q, double *u,
                        double *r, double *sums) {
    double sum = 0;
    FOR_EACH_POINT(i, size) {
        u[i] += alpha * p[i];
        r[i] -= alpha * q[i];
        sum += r[i] * r[i];
    }
    store_block_sum(sum, sums);
}

// p = r + beta p.
__global__ void turn(int size, double beta, const double *r, double *p) {
    FOR_EACH_POINT(i, size) {
        p[i] = r[i] + beta * p[i];
    }
}

struct Solver {
    int size, blocks;
    double *u, *r, *p, *q, *sums; // on the device
    double *staging;              // pinned, for `sums`
    double *side;                 // pinned, for one of the source's terms
    cudaStream_t uploads;
    cudaEvent_t cleared;
};

struct Result {
    int iterations;
    double residual;
};

static Solver create_solver(int size) {
    Solver s = {size, std::min((size * size + THREADS - 1) / THREADS, MAX_BLOCKS)};
    for (double **field : {&s.u, &s.r, &s.p, &s.q})
        check(cudaMalloc(field, sizeof(double) * size * size));
    check(cudaMalloc(&s.sums, s.blocks * sizeof(double)));
    size_t sum_bytes = planted(STAGING_OVERRUN) ? sizeof(float) : sizeof(double);
    check(cudaMallocHost(&s.staging, s.blocks * sum_bytes));
    check(cudaMallocHost(&s.side, size * sizeof(double)));
    check(cudaStreamCreateWithFlags(&s.uploads, cudaStreamNonBlocking));
    check(cudaEventCreateWithFlags(&s.cleared, cudaEventDisableTiming));
    return s;
}

static void destroy_solver(const Solver &s) {
    for (double *field : {s.u, s.r, s.p, s.q, s.sums})
        check(cudaFree(field));
    check(cudaStreamDestroy(s.uploads));
    check(cudaEventDestroy(s.cleared));
    check(cudaFreeHost(s.side));
    if (planted(WRONG_FREE))
        check(cudaFree(s.staging));
    else
        check(cudaFreeHost(s.staging));
}

// The dot product that the last kernel summed.
static double fetch_sum(const Solver &s) {
    check(cudaGetLastError());
    check(cudaMemcpy(s.staging, s.sums, s.blocks * sizeof(double), cudaMemcpyDeviceToHost));
    double total = 0;
    for (int i = 0; i < s.blocks; i++)
        total += s.staging[i];
    return total;
}

// This is in the default stream, for which the stream of uploads does not wait unless it is told
// to.
static void clear_source(const Solver &s, double *terms) {
    if (planted(STREAM_RACE))
        other_physics<<<1, 1>>>(LONG_KERNEL_CYCLES);
    check(cudaMemsetAsync(terms, 0, 2 * s.size * sizeof(double)));
    check(cudaEventRecord(s.cleared));
    if (!planted(STREAM_RACE))
        check(cudaStreamWaitEvent(s.uploads, s.cleared));
}

// The source's terms in x and in y go up through one buffer. They differ by a constant that
// cancels.
static void upload_source(const Solver &s, double amplitude, double *terms) {
    if (planted(EARLY_REUSE))
        other_physics<<<1, 1, 0, s.uploads>>>(LONG_KERNEL_CYCLES);
    for (int axis = 0; axis < 2; axis++) {
        for (int i = 0; i < s.size; i++)
            s.side[i] = amplitude * (2 * parabola(i, s.size) + (axis ? -1 : 1));
        check(cudaMemcpyAsync(terms + axis * s.size, s.side, s.size * sizeof(double),
                              cudaMemcpyHostToDevice, s.uploads));
        if (!planted(EARLY_REUSE) || axis == 1)
            check(cudaStreamSynchronize(s.uploads));
    }
}

static Result solve(const Solver &s, const double *terms) {
    int limit = is_simulated() ? SIMULATED_ITERATIONS : 10 * s.size;
    start<<<s.blocks, THREADS>>>(s.size, terms, s.u, s.r, s.p, s.sums);
    const double first_rr = fetch_sum(s);
    double rr = first_rr;
    Result result = {0, 1};
    while (result.iterations < limit && (is_simulated() || result.residual > RESIDUAL_TOLERANCE)) {
        bool goes_wild = planted(KERNEL_FAULT) && result.iterations == 1;
        if (goes_wild)
            announce_fault();
        apply_stencil<<<s.blocks, THREADS>>>(s.size, goes_wild ? WILD_OFFSET : 0, s.p, s.q, s.sums);
        double alpha = rr / fetch_sum(s);
        advance<<<s.blocks, THREADS>>>(s.size, alpha, s.p, s.q, s.u, s.r, s.sums);
        double next_rr = fetch_sum(s);
        turn<<<s.blocks, THREADS>>>(s.size, next_rr / rr, s.r, s.p);
        rr = next_rr;
        result = {result.iterations + 1, sqrt(rr / first_rr)};
    }
    return result;
}

static double largest_error(const Solver &s, double amplitude, double *u) {
    check(cudaMemcpy(u, s.u, sizeof(double) * s.size * s.size, cudaMemcpyDeviceToHost));
    double largest = 0;
    for (int i = 0; i < s.size * s.size; i++) {
        double exact = amplitude * parabola(i % s.size, s.size) * parabola(i / s.size, s.size);
        largest = std::max(largest, fabs(u[i] - exact));
    }
    return largest;
}

// These two stay out of line, so that the overrun ruins the same frame at every optimisation level.
__attribute__((noinline)) static void spread_rows(int *rows, int count, int size) {
    for (int i = 0; i < count; i++)
        rows[i] = (i + 1) * size / count;
}

__attribute__((noinline)) static int count_rows(int size) {
    int buffer[10];
    int count = planted(STACK_OVERRUN) ? 50 : 10;
    spread_rows(buffer, count, size);
    return buffer[9];
}

static bool run_step(const Solver &s, int step) {
    double amplitude = 16.0 * step / options.steps; // the last solution peaks at 1
    double *terms;
    check(cudaMalloc(&terms, 2 * s.size * sizeof(double)));
    double *solution = new double[s.size * s.size];
    clear_source(s, terms);
    upload_source(s, amplitude, terms);
    Result result = solve(s, terms);
    double error = largest_error(s, amplitude, solution);
    if (!planted(LEAK)) {
        delete[] solution;
        check(cudaFree(terms));
    }
    if (is_simulated()) {
        printf("step %d: %d iterations\n", step, result.iterations);
        return true;
    }
    printf("step %d: %d iterations, residual %.2e, error %.2e\n", step, result.iterations,
           result.residual, error);
    return result.residual <= RESIDUAL_TOLERANCE && error <= ERROR_TOLERANCE;
}

[[noreturn]] static void exit_with_usage() {
    fprintf(stderr, "usage: poisson [--size=1..%d] [--steps=1..%d] [--bug=NAME]\n", MAX_SIZE,
            MAX_STEPS);
    for (const auto &bug : bugs)
        fprintf(stderr, "  %-18s %s\n", bug.name, bug.effect);
    exit(EXIT_FAILURE);
}

static int parse_count(const char *text, int most) {
    char *end;
    long count = strtol(text, &end, 10);
    if (*end || count < 1 || count > most)
        exit_with_usage();
    return (int)count;
}

static Bug parse_bug(const char *name) {
    for (const auto &bug : bugs)
        if (strcmp(name, bug.name) == 0)
            return bug.id;
    exit_with_usage();
}

static const char *after(const char *prefix, const char *word) {
    return strncmp(word, prefix, strlen(prefix)) == 0 ? word + strlen(prefix) : nullptr;
}

static void parse_option(const char *word) {
    if (const char *size = after("--size=", word))
        options.size = parse_count(size, MAX_SIZE);
    else if (const char *steps = after("--steps=", word))
        options.steps = parse_count(steps, MAX_STEPS);
    else if (const char *name = after("--bug=", word))
        options.bug = parse_bug(name);
    else
        exit_with_usage();
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        parse_option(argv[i]);

    Solver solver = create_solver(options.size);
    printf("%d rows of %d points\n", count_rows(options.size), options.size);
    bool converged = true;
    for (int step = 1; step <= options.steps && converged; step++)
        converged = run_step(solver, step);
    destroy_solver(solver);

    if (is_simulated())
        puts("The simulator runs no kernels, so the iterations were fixed and nothing was solved.");
    else
        puts(converged ? "Converged." : "Did not converge.");
    return converged ? EXIT_SUCCESS : EXIT_FAILURE;
}
