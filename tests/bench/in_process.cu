// Usage: cuguard -- in_process TURNS   Times the same driver calls past cuguard and through it, in
// turns within one process, and prints `NAME MODE NANOSECONDS` for each turn. A GPU answers one
// process up to 15% faster than the next, which hides a few percent. run.py drives it.
#include "common.h"

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cuda.h>
#include <dlfcn.h>

namespace {

constexpr int WARM_UP_TURNS = 40;

struct Route {
    const char *mode;
    decltype(&cuMemcpyDtoH) download;
    decltype(&cuMemcpyHtoDAsync) upload;
    decltype(&cuLaunchKernel) launch;

    Route(const char *name, decltype(&dlsym) find) : mode(name) {
        void *driver = dlopen("libcuda.so.1", RTLD_NOW);
        download = reinterpret_cast<decltype(download)>(find(driver, "cuMemcpyDtoH_v2"));
        upload = reinterpret_cast<decltype(upload)>(find(driver, "cuMemcpyHtoDAsync_v2"));
        launch = reinterpret_cast<decltype(launch)>(find(driver, "cuLaunchKernel"));
    }
};

// cuguard wraps dlsym, but not dlvsym.
decltype(&dlsym) libc_dlsym() {
    void *found = dlvsym(dlopen("libc.so.6", RTLD_NOW), "dlsym", "GLIBC_2.34");
    CHECK(!found);
    return reinterpret_cast<decltype(&dlsym)>(found);
}

} // namespace

int main(int count, char **arguments) {
    const int turns = count > 1 ? atoi(arguments[1]) : 0;
    char *values, *pinned, *host = static_cast<char *>(malloc(SMALL));
    cudaStream_t stream;
    CUfunction empty;
    CHECK(cudaMalloc(&values, SMALL));
    CHECK(cudaMallocHost(&pinned, SMALL));
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(cudaGetFuncBySymbol(&empty, reinterpret_cast<void *>(nothing)));
    auto device = reinterpret_cast<CUdeviceptr>(values);
    const Route routes[] = {{"plain", libc_dlsym()}, {"cuguard", dlsym}};
    CHECK(routes[0].launch == routes[1].launch);

    auto compare = [&](const char *name, int steps, auto step) {
        using clock = std::chrono::steady_clock;
        for (int half = -2 * WARM_UP_TURNS; half < 2 * turns; half++) {
            const Route &route = routes[(half ^ half >> 1) & 1]; // each goes first in turn
            const auto start = clock::now();
            for (int i = 0; i < steps; i++)
                step(route);
            CHECK(cudaStreamSynchronize(stream));
            const std::chrono::duration<double, std::nano> elapsed = clock::now() - start;
            if (half >= 0)
                printf("%s %s %.1f\n", name, route.mode, elapsed.count() / steps);
        }
    };
    compare("blocking_copy", 200,
            [&](const Route &route) { CHECK(route.download(host, device, SMALL)); });
    compare("async_copy", 500,
            [&](const Route &route) { CHECK(route.upload(device, pinned, SMALL, stream)); });
    compare("launch", 500, [&](const Route &route) {
        CHECK(route.launch(empty, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr));
    });
    free(host);
}
