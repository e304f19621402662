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
#include <vector>

// To add a mistake, add a row here and ask for it with `planted` where it belongs.
#define BUGS(X)                                                                                    \
    X(STACK_OVERRUN, "stack-overrun", "fills int buffer[10] with 50 values")                       \
    X(STAGING_OVERRUN, "staging-overrun", "downloads doubles into a buffer sized for floats")      \
    X(WRONG_FREE, "wrong-free", "releases pinned memory with cudaFree")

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

static bool is_simulated() {
    static void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    static bool simulated = driver && dlsym(driver, "cuguard_simulator_next_kernel_faults");
    return simulated;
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

// u = 0 and r = p = h*h*f; sums r.r.
__global__ void start(int size, double amplitude, double *u, double *r, double *p, double *sums) {
    double h = 1 / (size + 1.0), sum = 0;
    FOR_EACH_POINT(i, size) {
        double f = 2 * amplitude * (parabola(i % size, size) + parabola(i / size, size));
        u[i] = 0;
        r[i] = p[i] = h * h * f;
        sum += r[i] * r[i];
    }
    store_block_sum(sum, sums);
}

// q = Ap; sums p.q.
__global__ void apply_stencil(int size, const double *p, double *q, double *sums) {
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
    return s;
}

static void destroy_solver(const Solver &s) {
    for (double *field : {s.u, s.r, s.p, s.q, s.sums})
        check(cudaFree(field));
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

static Result solve(const Solver &s, double amplitude) {
    int limit = is_simulated() ? SIMULATED_ITERATIONS : 10 * s.size;
    start<<<s.blocks, THREADS>>>(s.size, amplitude, s.u, s.r, s.p, s.sums);
    const double first_rr = fetch_sum(s);
    double rr = first_rr;
    Result result = {0, 1};
    while (result.iterations < limit && (is_simulated() || result.residual > RESIDUAL_TOLERANCE)) {
        apply_stencil<<<s.blocks, THREADS>>>(s.size, s.p, s.q, s.sums);
        double alpha = rr / fetch_sum(s);
        advance<<<s.blocks, THREADS>>>(s.size, alpha, s.p, s.q, s.u, s.r, s.sums);
        double next_rr = fetch_sum(s);
        turn<<<s.blocks, THREADS>>>(s.size, next_rr / rr, s.r, s.p);
        rr = next_rr;
        result = {result.iterations + 1, sqrt(rr / first_rr)};
    }
    return result;
}

static double largest_error(const Solver &s, double amplitude) {
    std::vector<double> u(s.size * s.size);
    check(cudaMemcpy(u.data(), s.u, u.size() * sizeof(double), cudaMemcpyDeviceToHost));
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
    Result result = solve(s, amplitude);
    double error = largest_error(s, amplitude);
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
