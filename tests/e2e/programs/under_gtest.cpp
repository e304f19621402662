#include <cuda_runtime_api.h>
#include <cuguard/gtest.h>
#include <thread>

static void clear(size_t bytes) {
    void *device;
    cudaMalloc(&device, 64);
    cudaMemset(device, 0, bytes);
    cudaFree(device);
}

static void die(bool with_cuda) {
    if (with_cuda)
        clear(64);
    abort();
}

TEST(EarlyDeathTest, Passes) {
    EXPECT_DEATH(die(true), "");
    EXPECT_EXIT(exit(3), testing::ExitedWithCode(3), "");
}

struct Twice : testing::TestWithParam<int> {};
TEST_P(Twice, Overruns) {
    clear(65);
}
INSTANTIATE_TEST_SUITE_P(Bad, Twice, testing::Values(0, 1));

TEST(Bad, Damages) {
    static volatile char *kept = static_cast<char *>(malloc(10));
    volatile int end = 10;
    kept[end] = 1;
}

TEST(Bad, OnWorker) {
    std::thread([] {
        pthread_setname_np(pthread_self(), "loader");
        void *device;
        cudaMalloc(&device, 64);
        cudaFree(device);
        cudaFree(device);
    }).join();
}

TEST(Leaky, Loses) {
    for (int i = 0; i < 64; i++) {
        void *device;
        cudaMalloc(&device, 64);
        cudaDeviceSynchronize();
    }
}

TEST(Good, Passes) {
    clear(64);
}

TEST(Good, DiesAfterCuda) {
    clear(64);
    EXPECT_DEATH(die(false), "");
    EXPECT_DEATH(die(true), "");
    EXPECT_DEATH(raise(SIGSEGV), "");
}

TEST(Crash, IsNoDeathTest) {
    die(true);
}
