// Correct copies from objects that a compiler puts in the slot of a smaller, named variable.
#define NDEBUG
#include <array>
#include <cassert>
#include <cstdlib>
#include <cuda_runtime_api.h>

#define APART __attribute__((noinline))

namespace {
void *device;
volatile bool yes = true, no = false;

APART void store(const void *from, size_t bytes) {
    if (cudaMemcpy(device, from, bytes, cudaMemcpyHostToDevice) != cudaSuccess)
        std::exit(1);
}

template <size_t bytes> APART std::array<char, bytes> make() {
    return {yes};
}

template <size_t bytes> APART void used_later() {
    char named[40];
    store(make<bytes>().data(), bytes);
    store(named, sizeof named);
}

template <size_t bytes> APART void used_in_other_branch() {
    char named[40];
    if (no)
        store(named, sizeof named);
    else
        store(make<bytes>().data(), bytes);
}

template <size_t bytes> APART void used_before_return() {
    char named[40];
    if (no) {
        store(named, sizeof named);
        return;
    }
    store(make<bytes>().data(), bytes);
    yes = true;
}

template <size_t bytes> APART void used_in_other_operand() {
    char named[40];
    no ? store(named, sizeof named) : store(make<bytes>().data(), bytes);
}

template <size_t bytes> APART void only_pointed_to() {
    char named[40];
    char *pointer = named;
    store(make<bytes>().data(), bytes);
    store(pointer, sizeof named);
}

template <size_t bytes> APART void stored_in_vain() {
    long named = 0;
    store(make<bytes - 32>().data(), bytes - 32);
    named = 1;
    store(&named, sizeof named);
}

template <size_t bytes> APART void merged_branches(size_t wanted) {
    if (wanted <= 40) {
        char small[40];
        store(small, wanted);
    } else {
        char large[bytes];
        store(large, wanted);
    }
}

template <size_t bytes> APART void merged_the_other_way(size_t wanted) {
    if (wanted > 40) {
        char large[bytes];
        store(large, wanted);
    } else {
        char small[40];
        store(small, wanted);
    }
}

template <size_t bytes> __attribute__((always_inline)) inline void store_local(size_t wanted) {
    char local[bytes];
    store(local, wanted);
}

template <size_t first, size_t second> APART void merged_inlined_calls(size_t wanted) {
    if ((wanted > 40) == (first > 40))
        store_local<first>(wanted);
    else
        store_local<second>(wanted);
}

template <size_t bytes> APART void merged_with_outermost(size_t wanted) {
    char small[40];
    if (wanted > 40)
        store_local<bytes>(wanted);
    else
        store(small, wanted);
}

APART void load(void *to, size_t bytes) {
    if (cudaMemcpy(to, device, bytes, cudaMemcpyDeviceToHost) != cudaSuccess)
        std::exit(1);
}

template <size_t bytes> APART std::array<char, bytes> download() {
    std::array<char, bytes> result;
    load(&result, bytes);
    return result;
}

template <size_t bytes> APART void fill(std::array<char, bytes> &&into) {
    load(&into, bytes);
}

template <size_t bytes> APART void filled_temporaries() {
    char named[40];
    assert(named[0] == 0);
    no = download<bytes>()[0] && no;
    fill<bytes>({});
    load(named, sizeof named);
}

// Nothing in the debug information tells of this temporary.
APART void member_of_temporary() {
    struct Result {
        char values[288];
    };
    char named[64];
    load(Result().values, sizeof(Result));
    load(named, sizeof named);
}

template <size_t bytes> void run_all() {
    filled_temporaries<bytes>();
    used_later<bytes>();
    used_in_other_branch<bytes>();
    used_before_return<bytes>();
    used_in_other_operand<bytes>();
    only_pointed_to<bytes>();
    stored_in_vain<bytes>();
    merged_branches<bytes>(yes * bytes);
    merged_the_other_way<bytes>(yes * bytes);
    merged_inlined_calls<40, bytes>(yes * bytes);
    merged_inlined_calls<bytes, 40>(yes * bytes);
    merged_with_outermost<bytes>(yes * bytes);
}
} // namespace

int main() {
    if (cudaMalloc(&device, 4096) != cudaSuccess)
        return 1;
    member_of_temporary();
    run_all<48>();
    run_all<1024>();
}
