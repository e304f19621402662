// Usage: late_bug NAME   A solver loop whose bug starts at step 100,000. Prints how many steps and
// milliseconds passed until the step in which cuguard found it. Run with halt_on_error=0; run.py
// does.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuguard.h>
#include <string>
#include <vector>

namespace {

constexpr long FIRST_BAD_STEP = 100000, MOST_BAD_STEPS = 2000000;
constexpr int COUNT = 64, BYSTANDERS = 10000;
constexpr size_t BYTES = COUNT * sizeof(int);

// Lingers if asked, so that the copy behind it stays pending.
__global__ void store(int *values, int count, long linger) {
    for (long start = clock64(); clock64() - start < linger;) {
    }
    if (threadIdx.x < count)
        values[threadIdx.x] = 1;
}

} // namespace

int main(int count, char **arguments) {
    const std::string bug = count > 1 ? arguments[1] : "";
    int *device, *pinned;
    if (cudaMalloc(&device, BYTES) || cudaMallocHost(&pinned, BYTES))
        return EXIT_FAILURE;
    std::vector<int> result(COUNT);
    std::vector<std::vector<int>> bystanders(BYSTANDERS, result);

    using clock = std::chrono::steady_clock;
    auto start = clock::now();
    for (long step = 0; step < FIRST_BAD_STEP + MOST_BAD_STEPS; step++) {
        const bool is_bad = step >= FIRST_BAD_STEP;
        if (step == FIRST_BAD_STEP)
            start = clock::now();
        const std::chrono::duration<double, std::milli> elapsed = clock::now() - start;
        store<<<1, COUNT + 1>>>(device, COUNT + (is_bad && bug == "kernel"),
                                is_bad && bug == "race" ? 200000 : 0);
        if (int *scratch = nullptr; bug == "kernel_scratch" && !cudaMalloc(&scratch, BYTES)) {
            store<<<1, COUNT + 1>>>(scratch, COUNT + is_bad, 0);
            cudaFree(scratch);
        }
        cudaMemcpyAsync(device, pinned, BYTES, cudaMemcpyHostToDevice);
        if (is_bad && bug == "race")
            pinned[0]++;
        if (is_bad && bug == "bystander")
            bystanders[BYSTANDERS / 2].data()[COUNT] = 1;
        if (is_bad && bug == "staging")
            result.data()[COUNT] = 1;
        cudaMemcpy(result.data(), device, BYTES, cudaMemcpyDeviceToHost);
        if (cuguard_finding_count()) {
            printf("steps %ld\nmilliseconds %.2f\n", step - FIRST_BAD_STEP + 1, elapsed.count());
            return EXIT_SUCCESS;
        }
    }
    fprintf(stderr, "the bug was not found\n");
    return EXIT_FAILURE;
}
