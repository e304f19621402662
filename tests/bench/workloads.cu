// Usage: workloads SECONDS [NAME[=N]]...   Prints `NAME NANOSECONDS` for one step of each workload,
// averaged over that time, and then the process's peak memory. Without names, it reads them from
// standard input, and answers each at once. run.py drives it.
#include "common.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <fstream>
#include <iostream>
#include <map>
#include <pthread.h>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace {

constexpr size_t LARGE = 32 << 20;
constexpr auto UP = cudaMemcpyHostToDevice, DOWN = cudaMemcpyDeviceToHost;
double seconds;

// Repeats `step`, with `wait` after every batch, and leaves out a warm-up.
template <class Step, class Wait> double measure(int steps_a_batch, Step step, Wait wait) {
    auto batch = [&] {
        for (int i = 0; i < steps_a_batch; i++)
            step();
        wait();
    };
    run_for(seconds / 4, steps_a_batch, batch);
    return run_for(seconds, steps_a_batch, batch);
}

template <class Step> double measure(int steps_a_batch, Step step) {
    return measure(steps_a_batch, step, [] {});
}

struct Buffers {
    char *device, *pinned;
    cudaStream_t stream;
    explicit Buffers(size_t bytes) {
        CHECK(cudaMalloc(&device, bytes));
        CHECK(cudaMallocHost(&pinned, bytes));
        CHECK(cudaMemset(device, 0, bytes));
        CHECK(cudaStreamSynchronize(nullptr));
        CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    }
    ~Buffers() {
        CHECK(cudaStreamDestroy(stream));
        CHECK(cudaFreeHost(pinned));
        CHECK(cudaFree(device));
    }
    void wait() const {
        CHECK(cudaStreamSynchronize(stream));
    }
};

double blocking_copy(size_t) {
    Buffers buffers(SMALL);
    std::vector<char> host(SMALL);
    return measure(100, [&] { CHECK(cudaMemcpy(host.data(), buffers.device, SMALL, DOWN)); });
}

double copy_to_local(size_t) {
    Buffers buffers(SMALL);
    char local[SMALL];
    return measure(100, [&] { CHECK(cudaMemcpy(local, buffers.device, SMALL, DOWN)); });
}

double small_uploads(const Buffers &buffers) {
    return measure(
        500,
        [&] { CHECK(cudaMemcpyAsync(buffers.device, buffers.pinned, SMALL, UP, buffers.stream)); },
        [&] { buffers.wait(); });
}

double async_copy(size_t) {
    return small_uploads(Buffers(SMALL));
}

// The simulator moves no bytes until a wait, so this times the calls alone.
double queued_copy(size_t bytes) {
    Buffers buffers(bytes);
    double fastest = 1e18;
    for (int round = 0; round < 3; round++) {
        fastest = std::min(fastest, run_for(0, 8, [&] {
                               for (int i = 0; i < 8; i++)
                                   CHECK(cudaMemcpyAsync(buffers.device, buffers.pinned, bytes, UP,
                                                         buffers.stream));
                           }));
        buffers.wait();
    }
    return fastest;
}

double launch(size_t) {
    Buffers buffers(SMALL);
    return measure(
        500, [&] { nothing<<<1, 1, 0, buffers.stream>>>(); }, [&] { buffers.wait(); });
}

double fill_and_upload(size_t) {
    Buffers buffers(LARGE);
    int value = 0;
    return measure(1, [&] {
        memset(buffers.pinned, value++, LARGE);
        CHECK(cudaMemcpyAsync(buffers.device, buffers.pinned, LARGE, UP, buffers.stream));
        buffers.wait();
    });
}

double solver_step(size_t) {
    Buffers buffers(PARTIAL_BYTES);
    auto *values = reinterpret_cast<double *>(buffers.device);
    return measure(20, [&] {
        void *partial = malloc(PARTIAL_BYTES);
        scale<<<16, 256>>>(values, 2.0);
        scale<<<16, 256>>>(values, 0.5);
        CHECK(cudaMemcpy(partial, values, PARTIAL_BYTES, DOWN));
        free(partial);
    });
}

// The map lasts from one run of the workload to the next, as a long job's would.
double map_churn(size_t keys) {
    static std::map<size_t, std::map<std::string, std::string>> maps;
    static unsigned state = 1;
    keys = keys ? keys : 20000;
    auto &map = maps[keys];
    auto step = [&] {
        state = state * 1664525 + 1013904223;
        std::string key = "the name of entry " + std::to_string((state >> 8) % keys);
        if (!map.erase(key))
            map.emplace(key, key + " and its value");
    };
    for (size_t steps = map.empty() ? 4 * keys : 0; steps; steps--)
        step();
    return measure(2000, step);
}

// Writes to each 4 KiB, as a program would, in a way that the compiler cannot drop.
void *touched(void *block, size_t from, size_t to) {
    for (size_t at = from; at < to; at += 4096)
        static_cast<volatile char *>(block)[at] = 1;
    return block;
}

// In each round, every thread frees the blocks that its neighbour made in the round before.
double passed_blocks(size_t count) {
    constexpr int BLOCKS = 1000, ROUNDS = 20;
    std::vector<std::vector<void *>> trays(count, std::vector<void *>(BLOCKS));
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, nullptr, count);
    auto work = [&](size_t self) {
        for (size_t round = 0; round < ROUNDS; round++) {
            size_t size = 0;
            for (void *&block : trays[(self + round) % count]) {
                free(block);
                size = (size + 56) % 512;
                block = touched(malloc(16 + size), 0, 1);
            }
            pthread_barrier_wait(&barrier);
        }
    };
    double time = measure(1, [&] {
        std::vector<std::thread> threads;
        for (size_t i = 0; i < count; i++)
            threads.emplace_back(work, i);
        for (std::thread &thread : threads)
            thread.join();
    });
    pthread_barrier_destroy(&barrier);
    for (auto &tray : trays)
        std::for_each(tray.begin(), tray.end(), free);
    return time / static_cast<double>(count * BLOCKS * ROUNDS);
}

// A staging buffer for each step, of a size that varies a little, while the last is still in use.
double buffers_in_turn(size_t bytes) {
    void *last = nullptr;
    size_t step = 0;
    double time = measure(4, [&] {
        size_t size = bytes + step++ % 4 * (bytes / 16);
        free(std::exchange(last, touched(malloc(size), 0, size)));
    });
    free(last);
    return time;
}

// Calls libc on a 32-byte string: in the heap, or for `in_local`, on the stack.
template <class Call> double libc_call(bool in_local, Call call) {
    Buffers buffers(SMALL); // locals are checked only once CUDA is in use
    std::vector<char> block(2 * SMALL);
    char local[2 * SMALL] = {};
    char *volatile text = in_local ? local : block.data();
    volatile size_t bytes = 32;
    std::fill_n(text, bytes, 'a');
    return measure(1000, [&] { bytes = call(text, bytes); });
}

double small_memcpy(size_t in_local) {
    return libc_call(in_local,
                     [](char *text, size_t n) { return memcpy(text + SMALL, text, n), n; });
}

double small_memset(size_t in_local) {
    return libc_call(in_local, [](char *text, size_t n) { return memset(text, 'a', n), n; });
}

double small_strlen(size_t in_local) {
    return libc_call(in_local, [](char *text, size_t) { return strlen(text); });
}

// One block grows to that size in a hundred equal steps.
double growth(size_t bytes) {
    const size_t step = bytes / 100;
    return measure(1, [&] {
        void *block = nullptr;
        for (size_t size = 0; size + step <= bytes; size += step)
            block = touched(realloc(block, size + step), size, size + step);
        free(block);
    });
}

// For the sake of the peak memory: 256 MiB in blocks of one size, chained through their first
// words.
double held_blocks(size_t bytes) {
    static void *volatile newest;
    const size_t count = (256 << 20) / bytes;
    return run_for(0, static_cast<int>(count), [&] {
        for (size_t i = 0; i < count; i++) {
            void **block = static_cast<void **>(memset(new char[bytes], 1, bytes));
            *block = newest;
            newest = block;
        }
    });
}

double device_allocation(size_t) {
    Buffers keep_the_chunk(SMALL);
    return measure(20, [] {
        void *block;
        CHECK(cudaMalloc(&block, 4096));
        CHECK(cudaFree(block));
    });
}

double pinned_allocation(size_t) {
    Buffers keep_the_chunk(SMALL);
    return measure(20, [] {
        void *block;
        CHECK(cudaMallocHost(&block, 4096));
        CHECK(cudaFreeHost(block));
    });
}

// The same hundred blocks are copied whatever the count, so the processor's caches play no part.
double among_blocks(size_t count) {
    Buffers buffers(SMALL);
    std::vector<std::vector<char>> blocks(count, std::vector<char>(SMALL));
    size_t next = 0;
    return measure(100, [&] {
        CHECK(cudaMemcpy(blocks[next++ % 100 * (count / 100)].data(), buffers.device, SMALL, DOWN));
    });
}

double among_device_blocks(size_t count) {
    std::vector<char> host(SMALL);
    std::vector<char *> blocks(count);
    for (char *&block : blocks)
        CHECK(cudaMalloc(&block, SMALL));
    size_t next = 0;
    double time = measure(100, [&] {
        CHECK(cudaMemcpy(host.data(), blocks[next++ % 100 * (count / 100)], SMALL, DOWN));
    });
    for (char *block : blocks)
        CHECK(cudaFree(block));
    return time;
}

double among_streams(size_t count) {
    Buffers buffers(SMALL);
    std::vector<cudaStream_t> streams(count);
    for (cudaStream_t &stream : streams)
        CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    size_t next = 0;
    double time = measure(1000, [&] {
        cudaStream_t stream = streams[next++ % count];
        CHECK(cudaMemcpyAsync(buffers.device, buffers.pinned, SMALL, UP, stream));
        CHECK(cudaStreamSynchronize(stream));
    });
    for (cudaStream_t stream : streams)
        CHECK(cudaStreamDestroy(stream));
    return time;
}

// The time of one call, over all threads together. Allocation stops all threads, so it comes first.
double among_threads(size_t count) {
    std::vector<double> times(count);
    std::deque<Buffers> buffers;
    std::vector<std::thread> threads;
    for (size_t i = 0; i < count; i++)
        buffers.emplace_back(SMALL);
    for (size_t i = 0; i < count; i++)
        threads.emplace_back([&, i] { times[i] = small_uploads(buffers[i]); });
    double rate = 0;
    for (size_t i = 0; i < count; i++) {
        threads[i].join();
        rate += 1 / times[i];
    }
    return 1 / rate;
}

// A fixed number of solver steps, of three calls each, for the sake of the peak memory.
double fixed_calls(size_t calls) {
    Buffers buffers(SMALL);
    auto *values = reinterpret_cast<double *>(buffers.device);
    return run_for(0, static_cast<int>(calls), [&] {
        for (size_t i = 0; i < calls / 3; i++) {
            std::vector<char> host(SMALL + i % 1000);
            CHECK(cudaMemcpyAsync(values, buffers.pinned, SMALL, UP));
            scale<<<1, 8>>>(values, 1.0);
            CHECK(cudaMemcpy(host.data(), values, SMALL, DOWN));
        }
    });
}

#define WORKLOAD(name)                                                                             \
    { #name, name }
const std::map<std::string, double (*)(size_t)> workloads = {
    WORKLOAD(blocking_copy),      WORKLOAD(copy_to_local),   WORKLOAD(async_copy),
    WORKLOAD(queued_copy),        WORKLOAD(launch),          WORKLOAD(fill_and_upload),
    WORKLOAD(solver_step),        WORKLOAD(map_churn),       WORKLOAD(device_allocation),
    WORKLOAD(pinned_allocation),  WORKLOAD(among_blocks),    WORKLOAD(among_streams),
    WORKLOAD(among_threads),      WORKLOAD(fixed_calls),     WORKLOAD(held_blocks),
    WORKLOAD(passed_blocks),      WORKLOAD(buffers_in_turn), WORKLOAD(growth),
    WORKLOAD(small_memcpy),       WORKLOAD(small_memset),    WORKLOAD(small_strlen),
    WORKLOAD(among_device_blocks)};

void run(const std::string &request) {
    const size_t equals = request.find('=');
    auto found = workloads.find(request.substr(0, equals));
    if (found == workloads.end()) {
        fprintf(stderr, "no workload is called %s\n", request.c_str());
        exit(2);
    }
    const size_t size = equals == std::string::npos ? 0 : std::stoull(request.substr(equals + 1));
    printf("%s %.1f\n", request.c_str(), found->second(size));
    fflush(stdout);
}

} // namespace

int main(int count, char **arguments) {
    seconds = count > 1 ? atof(arguments[1]) : 0;
    for (int i = 2; i < count; i++)
        run(arguments[i]);
    for (std::string request; count == 2 && std::cin >> request;)
        run(request);
    // Not getrusage, whose figure includes what the parent had before exec.
    std::ifstream status("/proc/self/status");
    for (std::string word; status >> word;)
        if (word == "VmHWM:" && status >> word)
            printf("peak_kib %s\n", word.c_str());
}
