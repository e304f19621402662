#define CATCH_CONFIG_MAIN
#include <cuda_runtime_api.h>
#include <cuguard/catch2.h>

static void clear(size_t bytes) {
    void *device;
    cudaMalloc(&device, 64);
    cudaMemset(device, 0, bytes);
    cudaFree(device);
}

TEST_CASE("overruns") {
    SECTION("bad") {
        clear(65);
    }
    SECTION("good") {
        clear(64);
    }
}

TEST_CASE("passes") {
    clear(64);
}

TEST_CASE("damages") {
    static volatile char *kept = static_cast<char *>(malloc(10));
    volatile int end = 10;
    kept[end] = 1;
}
