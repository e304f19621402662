// As much of PyTorch's allocators as cuguard meets: their names, layouts and reports.
#include <cstdint>
#include <cuda.h>
#include <map>
#include <memory>
#include <stdexcept>

namespace c10 {
enum class DeviceType : int8_t {
    CPU,
    CUDA
};

struct Device {
    DeviceType type;
    int8_t index;
};

struct DataPtr {
    void *data;
    std::unique_ptr<void, void (*)(void *)> context;
    Device device;
};

struct Allocator {
    virtual ~Allocator() = default;
#ifdef OTHER_INTERFACE
    virtual void newcomer() {}
#endif
    virtual DataPtr allocate(size_t bytes) = 0;
    virtual bool is_simple_data_ptr(const DataPtr &pointer) const;
};

bool Allocator::is_simple_data_ptr(const DataPtr &pointer) const {
    return pointer.data == pointer.context.get();
}

static int64_t profiled_bytes;

void reportMemoryUsageToProfiler(void * /*block*/, int64_t change, size_t /*allocated*/,
                                 size_t /*reserved*/, Device /*device*/) {
    profiled_bytes += change;
}
} // namespace c10

namespace {
constexpr size_t SLAB_BYTES = 2 << 20, UNIT = 512;
constexpr c10::Device GPU = {c10::DeviceType::CUDA, 0};

std::map<char *, size_t> &blocks_in_use() {
    static std::map<char *, size_t> blocks;
    return blocks;
}

// The lowest gap that fits.
void *lend(size_t bytes) {
    static CUdeviceptr slab;
    if (bytes > SLAB_BYTES || (!slab && cuMemAlloc(&slab, SLAB_BYTES)))
        throw std::runtime_error("out of memory");
    size_t room = (bytes + UNIT - 1) / UNIT * UNIT;
    char *start = (char *)slab;
    for (auto [used, size] : blocks_in_use())
        start = used < start + room ? used + size : start;
    blocks_in_use()[start] = room;
    c10::reportMemoryUsageToProfiler(start, (int64_t)room, 0, 0, GPU);
    return start;
}

void take_back(void *start) {
    auto block = blocks_in_use().extract((char *)start);
    c10::reportMemoryUsageToProfiler(start, -(int64_t)block.mapped(), 0, 0, GPU);
}

struct Caching : c10::Allocator {
    c10::DataPtr allocate(size_t bytes) override {
        void *start = lend(bytes);
        return {start, {start, take_back}, GPU};
    }
} caching;

struct PinnedBlock {
    void *start;
    bool is_lent;
};

struct Pinning : c10::Allocator {
    std::multimap<size_t, PinnedBlock> blocks;

    c10::DataPtr allocate(size_t bytes) override {
        size_t room = 1;
        while (room < bytes)
            room *= 2;
        auto [at, end] = blocks.equal_range(room);
        while (at != end && at->second.is_lent)
            ++at;
        if (at == end) {
            at = blocks.insert({room, {}});
            cuMemHostAlloc(&at->second.start, room, 0);
        }
        at->second.is_lent = true;
        auto give_back = [](void *block) { ((PinnedBlock *)block)->is_lent = false; };
        return {at->second.start, {&at->second, give_back}, {}};
    }
} pinning;
} // namespace

namespace c10::cuda::CUDACachingAllocator {
Allocator *allocator = &caching;
}

namespace at {
c10::Allocator *getHostAllocator(c10::DeviceType /*type*/) {
    return &pinning;
}
} // namespace at

extern "C" {
c10::DataPtr *make_tensor(size_t bytes, bool is_pinned) {
    try {
        c10::Allocator *allocator = is_pinned ? at::getHostAllocator(c10::DeviceType::CUDA)
                                              : c10::cuda::CUDACachingAllocator::allocator;
        return new c10::DataPtr(allocator->allocate(bytes));
    } catch (const std::runtime_error &) {
        return nullptr;
    }
}

void drop_tensor(c10::DataPtr *tensor) {
    delete tensor;
}

void *raw_alloc(size_t bytes) {
    return lend(bytes);
}

int64_t profiled_bytes() {
    return c10::profiled_bytes;
}
}
