// A pool carves small buffers out of one pinned slab. To cuguard the slab is a single block, so an
// overrun inside it goes unseen, until the pool tells cuguard of each buffer with two calls.
// The download below is too long for its buffer; --fixed runs the correct one.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuguard.h>

static void check(cudaError_t error) {
    if (error == cudaSuccess)
        return;
    fprintf(stderr, "CUDA failed: %s\n", cudaGetErrorString(error));
    exit(EXIT_FAILURE);
}

// Hands out buffers one after another, and starts afresh when the last is given back.
class Pool {
  public:
    explicit Pool(size_t bytes) : capacity(bytes) {
        check(cudaMallocHost(&slab, bytes));
    }
    ~Pool() {
        cudaFreeHost(slab);
    }

    void *take(const char *name, size_t bytes) {
        size_t stride = (bytes + GUARD_BYTES + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
        if (stride > capacity - used)
            return nullptr;
        char *buffer = slab + used;
        used += stride;
        live++;
        cuguard_pool_alloc(name, buffer, bytes, stride - bytes);
        return buffer;
    }

    void give(void *buffer) {
        cuguard_pool_free(buffer);
        if (--live == 0)
            used = 0;
    }

  private:
    static constexpr size_t ALIGNMENT = 256, GUARD_BYTES = 32;
    char *slab = nullptr;
    size_t capacity, used = 0, live = 0;
};

int main(int count, char **arguments) {
    const bool fixed = count > 1 && strcmp(arguments[1], "--fixed") == 0;
    const size_t row_bytes = 1000 * sizeof(float);
    void *device = nullptr;
    check(cudaMalloc(&device, 2 * row_bytes));
    check(cudaMemset(device, 0, 2 * row_bytes));

    Pool pool(1 << 20);
    void *top = pool.take("top row", row_bytes);
    void *bottom = pool.take("bottom row", row_bytes);
    check(cudaMemcpy(top, device, fixed ? row_bytes : 2 * row_bytes, cudaMemcpyDeviceToHost));
    check(cudaMemcpy(bottom, device, row_bytes, cudaMemcpyDeviceToHost));
    pool.give(top);
    pool.give(bottom);
    check(cudaFree(device));
    puts("Both rows arrived.");
}
