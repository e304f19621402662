/* PyTorch's allocators. The caching one tells its profiler of every block, which cuguard overhears.
 * The exact sizes, and the pinned blocks, come from wrapping the virtual `allocate`. */
#include "base/map.h"
#include "events/events.h"
#include "hooks/cuda/capture.h"
#include "hooks/python/interpreter.h"
#include "os/loader.h"
#include "report/summary.h"
#include "unwind/python.h"

#define REPORT_USAGE "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"

enum {
    DEVICE_TYPE_CUDA = 1,
    ALLOCATE_SLOT = 2, /* after the two destructors */
    SITE_FRAMES = 32
};

/* c10::Device and c10::DataPtr. */
struct device {
    int8_t type, index;
};

struct data_pointer {
    void *data;
    void (*deleter)(void *context);
    void *context;
    struct device device;
};

typedef struct data_pointer allocator(void *self, size_t bytes);
typedef void reporter(void *block, int64_t change, size_t allocated, size_t reserved,
                      struct device device);

static allocator *_Atomic allocate_device, *_Atomic allocate_pinned;

/* Under Python, the native frames are nearly always PyTorch's, and too many to walk each time. */
#define THIS_SITE cg_site_of(&CG_CALLER(), cg_python_is_read ? 1 : SITE_FRAMES)

/* What the allocator has reported last, in this thread. */
static CG_THREAD_LOCAL struct {
    uintptr_t start;
    size_t room;
} lent;

/* libc10 is not among the modules that cuguard's own look-ups search. */
static reporter *real_reporter(void) {
    static reporter *_Atomic real;
    if (!real)
        real = cg_definition_anywhere(REPORT_USAGE);
    return real;
}

CG_EXPORT reporter report_usage __asm__(REPORT_USAGE);
void report_usage(void *block, int64_t change, size_t allocated, size_t reserved,
                  struct device device) {
    if (device.type == DEVICE_TYPE_CUDA && change < 0) {
        cg_event_tensor_freed((uintptr_t)block, THIS_SITE, cg_capture_is_under_way());
    } else if (device.type == DEVICE_TYPE_CUDA) {
        cg_event_pool_lent((uintptr_t)block, (size_t)change);
        lent.start = (uintptr_t)block;
        lent.room = (size_t)change;
    }
    if (real_reporter())
        real_reporter()(block, change, allocated, reserved, device);
}

static struct data_pointer allocate_device_tensor(void *self, size_t bytes) {
    lent.start = 0;
    const struct data_pointer result = allocate_device(self, bytes);
    if (!result.data || lent.start != (uintptr_t)result.data)
        return result; /* caching is off, or the backend is another */
    if (allocate_pinned && !cg_run.sees_into_pool[CG_POOL_OF_PYTORCH])
        cg_run.sees_into_pool[CG_POOL_OF_PYTORCH] = true;
    cg_event_tensor_made(
        (struct cg_tensor){.block = {.start = lent.start, .size = bytes, .allocated = THIS_SITE},
                           .room = lent.room},
        cg_capture_is_under_way());
    return result;
}

/* A deleter is given only the context, which is the allocator's record of the block. */
struct pinned_block {
    struct cg_map_node node;
    uintptr_t start;
    void (*deleter)(void *context);
};

static struct cg_map pinned_blocks;

static void free_pinned_tensor(void *context) {
    const struct pinned_block *record = cg_map_find(&pinned_blocks, (uintptr_t)context);
    const struct pinned_block block = {.start = record->start, .deleter = record->deleter};
    cg_map_remove(&pinned_blocks, (uintptr_t)context);
    cg_event_tensor_freed(block.start, THIS_SITE, cg_capture_is_under_way());
    block.deleter(context);
}

/* Where the context is the data itself, the block may be freed without its deleter. */
static struct data_pointer allocate_pinned_tensor(void *self, size_t bytes) {
    struct data_pointer result = allocate_pinned(self, bytes);
    struct pinned_block *block =
        result.data && result.context && result.context != result.data
            ? cg_map_obtain(&pinned_blocks, (uintptr_t)result.context, sizeof *block, NULL, NULL)
            : NULL;
    if (!block) {
        cg_event_pool_lent((uintptr_t)result.data, bytes);
        return result;
    }
    block->start = (uintptr_t)result.data;
    block->deleter = result.deleter;
    result.deleter = free_pinned_tensor;
    cg_event_tensor_made(
        (struct cg_tensor){.block = {.start = block->start, .size = bytes, .allocated = THIS_SITE}},
        cg_capture_is_under_way());
    return result;
}

/* The function that follows `allocate` in the table shows that the interface is the known one. */
static void wrap(void *object, allocator *_Atomic *real, allocator *wrapper) {
    void **table = object ? *(void ***)object : NULL;
    void *follower =
        cg_definition_anywhere("_ZNK3c109Allocator18is_simple_data_ptrERKNS_7DataPtrE");
    if (!table || !follower || table[ALLOCATE_SLOT + 1] != follower)
        return;
    *real = table[ALLOCATE_SLOT];
    cg_replace_pointer(&table[ALLOCATE_SLOT], (void *)wrapper);
}

static void *pinned_allocator(void) {
    void *(*by_type)(int8_t) =
        cg_definition_anywhere("_ZN2at16getHostAllocatorEN3c1010DeviceTypeE");
    void *(*before_2_8)(void) = cg_definition_anywhere("_ZN2at4cuda23getCachingHostAllocatorEv");
    return by_type ? by_type(DEVICE_TYPE_CUDA) : before_2_8 ? before_2_8() : NULL;
}

void cg_torch_attach(void) {
    static atomic_bool is_attached;
    if (is_attached || !cg_is_loaded("libtorch_cuda."))
        return;
    void **device = cg_definition_anywhere("_ZN3c104cuda20CUDACachingAllocator9allocatorE");
    if (!device || !*device || atomic_exchange(&is_attached, true))
        return;
    wrap(*device, &allocate_device, allocate_device_tensor);
    wrap(pinned_allocator(), &allocate_pinned, allocate_pinned_tensor);
}
