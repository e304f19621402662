// Work for which nobody waits runs all the same, and does not disturb the process.
#include "common.h"
#include "stand_ins.h"

#include <csignal>
#include <cuda.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static cudaStream_t stream;
static char *device;
static volatile unsigned *flag;

void before_scenario() {
    device = (char *)device_scratch();
    OK(cudaMemset(device, 7, PAGE));
    OK(cudaDeviceSynchronize());
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    OK(cudaMallocHost((void **)&flag, sizeof *flag));
    *flag = 0;
    set_latency(1000);
}

static void raise_flag() {
    OK(cuStreamWriteValue32(stream, (CUdeviceptr)flag, 1, 0));
}

static void poll_flag() {
    while (!*flag) {
    }
}

static void download_into_closed_page(char *page) {
    OK(mprotect(page, getpagesize(), PROT_NONE));
    OK(cudaMemcpyAsync(page, device, 64, DOWN, stream));
    OK(cudaMemsetAsync(page + 64, 8, 64, stream));
    raise_flag();
    poll_flag();
    OK(mprotect(page, getpagesize(), PROT_READ | PROT_WRITE));
    REQUIRE(page[63] == 7 && page[64] == 8);
}

static char *page_within(char *block) {
    return block + getpagesize() - (size_t)block % getpagesize();
}

SCENARIO(closed_pinned_page) {
    char *block;
    OK(cudaMallocHost(&block, 2 * getpagesize()));
    download_into_closed_page(page_within(block));
}

SCENARIO(closed_registered_page) {
    char *page = (char *)mmap(nullptr, getpagesize(), PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    OK(cudaHostRegister(page, getpagesize(), 0));
    download_into_closed_page(page);
}

SCENARIO(closed_managed_page) {
    char *block;
    OK(cudaMallocManaged(&block, 2 * getpagesize()));
    download_into_closed_page(page_within(block));
}

SCENARIO(default_latency) {
    set_latency(1000000);
    raise_flag();
    poll_flag();
}

// The copy is over, so the value behind it has no latency of its own.
SCENARIO(value_lands_with_copy) {
    volatile char *result;
    OK(cudaMallocHost((void **)&result, 1));
    OK(cudaMemcpyAsync((void *)result, device, 1, DOWN, stream));
    OK(cudaStreamSynchronize(stream));
    set_latency(-1);
    raise_flag();
    REQUIRE(*flag == 1);
}

SCENARIO(signal_stays_pending) {
    sigset_t wanted, mask;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    set_latency(-1);
    raise_flag();
    OK(pthread_sigmask(SIG_BLOCK, &wanted, &mask));
    REQUIRE(!sigismember(&mask, SIGUSR1));
    OK(kill(getpid(), SIGUSR1));
    set_latency(0);
    poll_flag();
    REQUIRE(sigwaitinfo(&wanted, nullptr) == SIGUSR1);
}

SCENARIO(fork_and_exit_with_work_queued) {
    int status;
    set_latency(-1);
    raise_flag();
    if (!fork())
        _exit(0);
    REQUIRE(wait(&status) > 0 && status == 0);
}

SCENARIO(main_thread_ends) {
    atexit([] { REQUIRE(*flag == 1); });
    raise_flag();
    pthread_exit(nullptr);
}
