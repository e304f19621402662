// Prints "question: answer" for behaviour that cuguard relies on. The real driver and the simulator
// should both print the lines of expected.txt.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda.h>
#include <cuda_runtime.h>
#include <sys/mman.h>
#include <thread>

#ifndef __CUDA_ARCH__
extern "C" __attribute__((weak)) void cuguard_simulator_next_kernel_faults(int error);
#endif

constexpr size_t SIZE = 4096;
constexpr auto H2D = cudaMemcpyHostToDevice, D2H = cudaMemcpyDeviceToHost;
struct Triple {
    double values[3];
};

__device__ int counters[4] = {1, 2, 3, 4};
__managed__ int shared_counter = 7;
__global__ void mixed(char, int *, Triple, short) {}
__global__ void store(int *to) {
    *to = 1;
}
__global__ void spin() {
    for (long long start = clock64(); clock64() - start < 200000000;) {
    }
}

static char *device, *pinned, *managed, pageable[2 * SIZE];
static cudaStream_t blocking, first, second;
static cudaEvent_t event;

static void say(const char *question, long long answer) {
    printf("%s: %lld\n", question, answer);
    cudaGetLastError();
}

static CUdeviceptr address(const void *pointer) {
    return (CUdeviceptr)pointer;
}

static void ask_resolver() {
    void *entry = &entry;
    CUdriverProcAddressQueryResult status;
    say("resolving an unknown name", cuGetProcAddress("cuNothing", &entry, 12000, 0, &status));
    say("  its status", status);
    say("  its pointer is null", !entry);
    say("resolving too old a version",
        cuGetProcAddress("cuMemAllocAsync", &entry, 9000, 0, &status));
    say("  its status", status);
    say("resolving a future version", cuGetProcAddress("cuInit", &entry, 99000, 0, &status));
    cuInit(0);
    CUdeviceptr block;
    say("allocating without a context", cuMemAlloc(&block, 1));
}

static void ask_allocation() {
    char *a, *b;
    CUdeviceptr block;
    size_t pitch;
    say("cudaMalloc of 0 bytes", cudaMalloc(&a, 0));
    say("cuMemAlloc of 0 bytes", cuMemAlloc(&block, 0));
    say("cudaMallocHost of 0 bytes", cudaMallocHost(&a, 0));
    say("cudaMallocManaged of 0 bytes", cudaMallocManaged(&a, 0));
    say("cudaMalloc of a negative size", cudaMalloc(&a, (size_t)-64));
    say("cudaMallocHost of a negative size", cudaMallocHost(&a, (size_t)-64));
    say("cudaMalloc of 16 TiB", cudaMalloc(&a, (size_t)1 << 44));
    cudaMalloc(&a, 1), cudaMalloc(&b, 1);
    say("distance between small device blocks", b - a);
    cudaFree(b);
    say("second cudaFree", cudaFree(b));
    cudaMallocPitch(&a, &pitch, 400, 4);
    say("pitch for 400 bytes", pitch);
    say("cudaFree of an interior pointer", cudaFree(device + 8));
    say("cudaFree of pinned memory", cudaFree(pinned));
    say("cudaFree of pageable memory", cudaFree(pageable));
    say("cudaFreeHost of device memory", cudaFreeHost(device));
    say("cudaFreeHost of pageable memory", cudaFreeHost(pageable));
    say("registering", cudaHostRegister(pageable, SIZE, 0));
    say("registering twice", cudaHostRegister(pageable + 8, 8, 0));
    say("copying past a registered range", cudaMemcpy(pageable + 8, device, SIZE, D2H));
    say("unregistering an interior pointer", cudaHostUnregister(pageable + 8));
    say("unregistering", cudaHostUnregister(pageable));
    say("unregistering twice", cudaHostUnregister(pageable));
    say("registering pinned memory", cudaHostRegister(pinned, SIZE, 0));
    cudaMallocAsync(&a, 1000, first), cudaFreeAsync(a, first), cudaMallocAsync(&b, 1000, first);
    say("a stream reuses the block it freed", a == b);
    say("copying past a pool block", cudaMemcpyAsync(b, device, 1001, cudaMemcpyDefault, first));
    say("cudaFree of a pool block", cudaFree(b));
}

static void ask_pointer(const char *name, const char *pointer) {
    cudaPointerAttributes found;
    CUdeviceptr base = 0;
    size_t size = 0;
    unsigned type = 0;
    cudaPointerGetAttributes(&found, pointer);
    printf("%s pointer: type %d, device %d, on device %d, on host %d\n", name, found.type,
           found.device, found.devicePointer == pointer, found.hostPointer == pointer);
    CUresult result =
        cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address(pointer));
    printf("  its driver type: result %d, type %u\n", result, type);
    result = cuMemGetAddressRange(&base, &size, address(pointer + 9));
    printf("  its range: result %d, same base %d, size %zu\n", result, base == address(pointer),
           size);
}

static void ask_copies() {
    int values[4];
    say("copy to null", cudaMemcpy(nullptr, device, 8, D2H));
    say("empty copy between nulls", cudaMemcpy(nullptr, nullptr, 0, D2H));
    say("upload to pageable memory", cudaMemcpy(pageable, device, 8, H2D));
    say("upload from device to pinned", cudaMemcpy(pinned, device, 8, H2D));
    say("upload from device to device", cudaMemcpy(device + 8, device, 8, H2D));
    say("download from pageable memory", cudaMemcpy(pinned, pageable, 8, D2H));
    say("copy past a device block", cudaMemcpy(device, pageable, SIZE + 1, H2D));
    say("copy past a pinned block", cudaMemcpy(pinned + 1, device, SIZE, D2H));
    say("copy past a managed block", cudaMemcpy(managed + 1, device, SIZE, cudaMemcpyDefault));
    say("copy of an unknown kind", cudaMemcpy(pageable, device, 8, (cudaMemcpyKind)7));
    say("pitch below the width", cudaMemcpy2D(pageable, 8, device, 16, 16, 2, D2H));
    say("last row stops at its width", cudaMemcpy2D(pageable, 96, device, 4000, 96, 2, D2H));
    say("last row runs past the block", cudaMemcpy2D(pageable, 97, device, 4000, 97, 2, D2H));
    say("memset past a block", cudaMemset(device, 0, SIZE + 1));
    say("memset of pageable memory", cudaMemset(pageable, 0, 8));
    say("misaligned 32-bit memset", cuMemsetD32(address(device + 1), 0, 1));
    say("copy past a symbol", cudaMemcpyFromSymbol(pageable, counters, sizeof counters + 1));
    say("copy from a non-symbol", cudaMemcpyFromSymbol(values, pageable, 4));
    cudaMemcpyFromSymbol(values, counters, sizeof values);
    say("first value of a device variable", values[3]);
    say("first value of a managed variable", shared_counter);
    say("attaching part of a managed block", cudaStreamAttachMemAsync(first, managed, 8));

    cudaArray_t array;
    cudaChannelFormatDesc channels = cudaCreateChannelDesc<float>();
    cudaMallocArray(&array, &channels, 8, 4);
    memset(pageable, 3, 128);
    say("copy into an array", cudaMemcpy2DToArray(array, 0, 0, pageable, 32, 32, 4, H2D));
    say("copy past an array", cudaMemcpy2DFromArray(pinned, 32, array, 0, 1, 32, 4, D2H));
    cudaMemcpy2DFromArray(pinned, 32, array, 0, 0, 32, 4, D2H);
    say("last byte back from an array", pinned[127]);
}

static void ask_mappings() {
    CUmemAllocationProp properties = {};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUdeviceptr start;
    size_t unit, size;
    cuMemGetAllocationGranularity(&unit, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    say("mapping granularity", unit);
    cuMemAddressReserve(&start, 3 * unit, 0, 0, 0);
    for (size_t offset : {(size_t)0, unit}) {
        CUmemGenericAllocationHandle physical;
        cuMemCreate(&physical, unit, &properties, 0);
        cuMemMap(start + offset, unit, 0, physical, 0);
    }
    say("copy before access is set", cuMemcpyHtoD(start, pageable, 8));
    cuMemSetAccess(start, 2 * unit, &access, 1);
    say("copy across two mappings", cuMemcpyHtoD(start + unit - 4, pageable, 8));
    say("copy past the last mapping", cuMemcpyHtoD(start + 2 * unit - 4, pageable, 8));
    cuMemGetAddressRange(nullptr, &size, start);
    say("granules in a mapping's range", size / unit);
    cuPointerGetAttribute(&size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, start);
    say("granules in a mapping's attribute", size / unit);
}

static void ask_host_located(const char *name, CUdeviceptr start) {
    unsigned type = 0;
    CUresult result = cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, start);
    printf("%s: result %d, type %u\n", name, result, type);
    cuMemsetD8(start, 9, 8), cuCtxSynchronize();
    say("  the byte that the host reads", *(char *)start);
}

static void ask_host_pools() {
#if CUDA_VERSION >= 12060
    const CUmemLocation host = {CU_MEM_LOCATION_TYPE_HOST_NUMA, 0};
    const CUmemAccessDesc access[] = {
        {{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE},
        {host, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}};
    CUmemPoolProps of_pool = {};
    of_pool.allocType = CU_MEM_ALLOCATION_TYPE_PINNED, of_pool.location = host;
    CUmemoryPool pool;
    CUdeviceptr start;
    say("creating a host pool", cuMemPoolCreate(&pool, &of_pool));
    say("  letting the device use it", cuMemPoolSetAccess(pool, access, 1));
    say("  allocating from it", cuMemAllocFromPoolAsync(&start, SIZE, pool, first));
    cuStreamSynchronize(first);
    ask_host_located("a host pool's block", start);
    say("  freeing it", cuMemFreeAsync(start, first));

    CUmemAllocationProp properties = {};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED, properties.location = host;
    CUmemGenericAllocationHandle physical;
    const size_t unit = 2 << 20;
    cuMemAddressReserve(&start, unit, 0, 0, 0);
    say("creating host memory to map", cuMemCreate(&physical, unit, &properties, 0));
    cuMemMap(start, unit, 0, physical, 0), cuMemSetAccess(start, unit, access, 2);
    ask_host_located("a host mapping", start);
#endif
}

static void ask_attribute(const char *name, CUpointer_attribute attribute) {
    unsigned long long values[3] = {};
    printf("%s: results", name);
    for (const char *pointer : {device, pinned, managed})
        printf(" %d", cuPointerGetAttribute(&values[(pointer == pinned) + 2 * (pointer == managed)],
                                            attribute, address(pointer)));
    printf(", values %llu %llu %llu\n", values[0], values[1], values[2]);
}

static void ask_fine_print() {
    cudaEvent_t shared;
    say("attaching to the null stream alone",
        cuStreamAttachMemAsync(0, address(managed), 0, CU_MEM_ATTACH_SINGLE));
    say("an interprocess event with timing", cuEventCreate(&shared, CU_EVENT_INTERPROCESS));
    void *constant = mmap(nullptr, SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    say("registering read-only pages", cuMemHostRegister(constant, SIZE, 0));
    say("writing a value to managed memory", cuStreamWriteValue32(first, address(managed), 1, 0));
    ask_attribute("legacy IPC", CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE);
    ask_attribute("handle types", CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES);
    ask_attribute("access flags", CU_POINTER_ATTRIBUTE_ACCESS_FLAGS);

    cudaGraph_t graph, clone;
    cudaGraphExec_t one, other;
    void *block;
    cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
    cudaMallocAsync(&block, 64, first), cudaFreeAsync(block, first);
    cudaStreamEndCapture(first, &graph);
    say("cloning a graph that allocates", cuGraphClone(&clone, graph));
    say("instantiating it", cuGraphInstantiate(&one, graph, 0));
    say("  a second time", cuGraphInstantiate(&other, graph, 0));
    cuGraphExecDestroy(one);
    say("  once the first is destroyed", cuGraphInstantiate(&other, graph, 0));

    cudaStream_t doomed;
    cudaStreamCreate(&doomed);
    cudaStreamBeginCapture(doomed, cudaStreamCaptureModeGlobal);
    say("destroying a capturing stream", cudaStreamDestroy(doomed));
    say("  waiting for the device then", cudaDeviceSynchronize());
}

template <class Call> static void ask_waits(const char *call_name, cudaStream_t busy, Call call) {
    spin<<<1, 1, 0, busy>>>();
    call();
    printf("%s waits: %d\n", call_name, cudaStreamQuery(busy) == cudaSuccess);
    cudaDeviceSynchronize();
}

static void ask_ordering() {
    char *block;
    ask_waits("cudaMalloc", first, [&] { cudaMalloc(&block, 64); });
    ask_waits("cudaFree", first, [&] { cudaFree(block); });
    cudaMallocHost(&block, 64);
    ask_waits("cudaFreeHost", first, [&] { cudaFreeHost(block); });
    ask_waits("a download, for a blocking stream,", blocking,
              [] { cudaMemcpy(pinned, device, 8, D2H); });
    ask_waits("a download, for a non-blocking stream,", first,
              [] { cudaMemcpy(pinned, device, 8, D2H); });
    ask_waits("a pageable upload", blocking, [] { cudaMemcpy(device, pageable, SIZE, H2D); });
    ask_waits("a device copy", blocking,
              [] { cudaMemcpy(device, device + 8, 8, cudaMemcpyDefault); });
    ask_waits("a device memset", blocking, [] { cudaMemset(device, 0, 8); });
    ask_waits("a pinned memset", blocking, [] { cudaMemset(pinned, 0, 8); });
    ask_waits("an async pageable download", first,
              [] { cudaMemcpyAsync(pageable, device, 8, D2H, first); });
    ask_waits("an async pageable upload", first,
              [] { cudaMemcpyAsync(device, pageable, 8, H2D, first); });
    ask_waits("an async pinned download", first,
              [] { cudaMemcpyAsync(pinned, device, 8, D2H, first); });
    ask_waits("an async host copy", first,
              [] { cudaMemcpyAsync(pinned, pinned + 8, 8, cudaMemcpyDefault, first); });
    ask_waits("the legacy stream, for a blocking one,", blocking, [] { cudaStreamSynchronize(0); });
    ask_waits("a blocking stream, for the legacy one,", 0, [] { cudaStreamSynchronize(blocking); });

    float elapsed;
    say("querying an unrecorded event", cudaEventQuery(event));
    say("timing an unrecorded event", cudaEventElapsedTime(&elapsed, event, event));
    cudaMemsetAsync(device, 5, 8, first);
    cudaEventRecord(event, first);
    cudaStreamWaitEvent(second, event);
    cudaMemcpyAsync(pinned, device, 8, D2H, second);
    while (cudaStreamQuery(second) == cudaErrorNotReady) {
    }
    say("last error after polling", cudaGetLastError());
    say("byte ordered by an event", pinned[0]);

    memset(pinned, 0, 8);
    cuStreamWaitValue32(second, address(pinned), 9, CU_STREAM_WAIT_VALUE_EQ);
    cuStreamWriteValue32(first, address(pinned), 9, 0);
    say("waiting for another stream's value", cudaStreamSynchronize(second));

    static std::thread::id runner;
    cudaLaunchHostFunc(
        first, [](void *) { runner = std::this_thread::get_id(); }, nullptr);
    cudaStreamSynchronize(first);
    say("a host function has another thread",
        runner != std::thread::id() && runner != std::this_thread::get_id());

    cudaMallocHost(&block, 3 * SIZE);
    char *page = block + (SIZE - address(block) % SIZE);
    mprotect(page, SIZE, PROT_NONE);
    cudaMemcpyAsync(page, device, SIZE, D2H, first);
    say("download into a protected pinned page", cudaStreamSynchronize(first));
    mprotect(page, SIZE, PROT_READ | PROT_WRITE);
}

template <class Call>
static void ask_capture(const char *call_name, cudaStream_t stream, cudaStreamCaptureMode mode,
                        Call call) {
    cudaGraph_t graph;
    cudaStreamBeginCapture(stream, mode);
    cudaMemsetAsync(device, 0, 8, stream);
    int result = call();
    printf("in a capture, %s: result %d, end %d\n", call_name, result,
           cudaStreamEndCapture(stream, &graph));
    cudaGetLastError();
}

static void ask_captures() {
    const auto global = cudaStreamCaptureModeGlobal, local = cudaStreamCaptureModeThreadLocal,
               relaxed = cudaStreamCaptureModeRelaxed;
    cudaStreamCaptureStatus status;
    auto allocate = [] {
        void *block;
        return cudaMalloc(&block, 8);
    };
    auto allocate_elsewhere = [&] {
        int result;
        std::thread([&] { result = allocate(); }).join();
        return result;
    };
    auto download = [] { return cudaMemcpy(pinned, device, 8, D2H); };
    say("capturing the legacy stream", cudaStreamBeginCapture(0, global));
    ask_capture("beginning again", first, global,
                [&] { return cudaStreamBeginCapture(first, global); });
    ask_capture("cudaMalloc", first, global, allocate);
    ask_capture("cudaMalloc when relaxed", first, relaxed, allocate);
    ask_capture("another thread's cudaMalloc", first, global, allocate_elsewhere);
    ask_capture("another thread's cudaMalloc when local", first, local, allocate_elsewhere);
    ask_capture("a wait for the stream", first, relaxed,
                [] { return cudaStreamSynchronize(first); });
    ask_capture("a wait for the device", first, relaxed, cudaDeviceSynchronize);
    ask_capture("a wait for another stream", first, global,
                [] { return cudaStreamSynchronize(second); });
    ask_capture("a query of another stream", first, global, [] { return cudaStreamQuery(second); });
    ask_capture("a query of an earlier event", first, global, [] { return cudaEventQuery(event); });
    ask_capture("a wait on an earlier event", first, global,
                [] { return cudaStreamWaitEvent(first, event); });
    ask_capture("a plain copy beside a blocking stream", blocking, relaxed, download);
    ask_capture("a plain copy beside a non-blocking stream", first, global, download);
    ask_capture("probing the legacy stream", blocking, global,
                [&] { return cudaStreamIsCapturing(0, &status); });
    ask_capture("a pageable download", first, global,
                [] { return cudaMemcpyAsync(pageable, device, 8, D2H, first); });
    ask_capture("too long a copy", first, global,
                [] { return cudaMemcpyAsync(pinned, device, SIZE + 1, D2H, first); });
    ask_capture("a query of a captured event", first, global,
                [] { return cudaEventRecord(event, first), cudaEventQuery(event); });
    say("querying that event afterwards", cudaEventQuery(event));
    ask_capture("a fork never joined", first, global, [] {
        cudaEventRecord(event, first), cudaStreamWaitEvent(second, event);
        return cudaMemsetAsync(device, 0, 8, second);
    });
}

static void ask_graphs() {
    cudaGraph_t graph, empty;
    cudaGraphExec_t exec;
    cudaGraphExecUpdateResultInfo info;
    CUgraphNode nodes[4];
    CUDA_MEMCPY3D copy;
    CUDA_KERNEL_NODE_PARAMS launch;
    size_t count = 4;
    cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
    cudaMemsetAsync(device, 6, 8, first);
    mixed<<<1, 1, 0, first>>>(1, nullptr, {}, 42);
    cudaMemcpyAsync(pinned, device, 8, D2H, first);
    cudaStreamEndCapture(first, &graph);
    cuGraphGetNodes(graph, nodes, &count);
    say("captured nodes", count);
    cuGraphMemcpyNodeGetParams(nodes[2], &copy);
    printf("captured copy: types %d %d, pitches %zu %zu, extent %zu %zu %zu\n", copy.srcMemoryType,
           copy.dstMemoryType, copy.srcPitch, copy.dstPitch, copy.WidthInBytes, copy.Height,
           copy.Depth);
    cuGraphKernelNodeGetParams(nodes[1], &launch);
    printf("captured kernel: function %d, kernel %d, last argument %d\n", !!launch.func,
           !!launch.kern, launch.kernelParams ? *(short *)launch.kernelParams[3] : -1);
    cudaGraphInstantiate(&exec, graph, 0);
    cudaGraphLaunch(exec, first), cudaStreamSynchronize(first);
    say("byte from a graph", pinned[0]);
    cudaGraphExecMemcpyNodeSetParams1D(exec, nodes[2], pinned + 64, device, 8, D2H);
    cudaGraphLaunch(exec, first), cudaStreamSynchronize(first);
    say("byte from a redirected node", pinned[64]);
    pinned[64] = 0;
    cudaGraphNodeSetEnabled(exec, nodes[2], 0);
    cudaGraphLaunch(exec, first), cudaStreamSynchronize(first);
    say("byte from a disabled node", pinned[64]);
    cudaGraphCreate(&empty, 0);
    say("updating to another shape", cudaGraphExecUpdate(exec, empty, &info));
    ask_capture("a graph launch", first, cudaStreamCaptureModeGlobal,
                [&] { return cudaGraphLaunch(exec, first); });
}

static void ask_kernels() {
    store<<<1, 2048>>>((int *)device);
    say("launching too wide a block", cudaGetLastError());
    store<<<0, 1>>>((int *)device);
    say("launching an empty grid", cudaGetLastError());
    store<<<1, 1, 1 << 20>>>((int *)device);
    say("launching with too much shared memory", cudaGetLastError());
#if CUDA_VERSION >= 12040
    cudaFunction_t function;
    cudaKernel_t kernel;
    const char *name = "";
    cudaGetFuncBySymbol(&function, (void *)mixed), cudaGetKernel(&kernel, (void *)mixed);
    cuFuncGetName(&name, function);
    printf("kernel name: %s\n", name);
    say("cuFuncGetName of a CUkernel", cuFuncGetName(&name, (CUfunction)kernel));
    say("cuKernelGetName of a CUfunction", cuKernelGetName(&name, (CUkernel)function));
    for (size_t index = 0; index < 5; index++) {
        size_t offset = 0, size = 0;
        CUresult result = cuFuncGetParamInfo(function, index, &offset, &size);
        printf("parameter %zu: result %d, offset %zu, size %zu\n", index, result, offset, size);
    }
#endif
}

static void ask_reset() {
    unsigned flags;
    int active;
    void *pooled;
    cudaMallocAsync(&pooled, SIZE, first), cudaStreamSynchronize(first);
    cudaStreamBeginCapture(first, cudaStreamCaptureModeRelaxed);
    say("a reset during a capture", cudaDeviceReset());
    cuDevicePrimaryCtxGetState(0, &flags, &active);
    say("primary context is active after a reset", active);
    say("a driver call after a reset", cuCtxSynchronize());
    say("freeing a block from before a reset", cudaFree(device));
    say("allocating after a reset", cudaMalloc(&device, SIZE));
    say("  waiting for the device", cudaDeviceSynchronize());
    say("  using a pool block from before", cudaMemset(pooled, 0, SIZE));
    say("  freeing it", cudaFree(pooled));
}

static void ask_fault() {
    CUstreamCaptureStatus status;
    unsigned type;
#ifndef __CUDA_ARCH__
    if (cuguard_simulator_next_kernel_faults)
        cuguard_simulator_next_kernel_faults(cudaErrorIllegalAddress);
#endif
    cudaFunction_t function;
    cudaGetFuncBySymbol(&function, (void *)store);
    store<<<1, 1>>>((int *)(device + (1L << 38)));
    say("a copy after a faulting kernel", cudaMemcpy(pageable, device, 8, D2H));
    say("  the last error, once cleared", cudaGetLastError());
    say("  a query", cudaStreamQuery(0));
    say("  a capture probe", cuStreamIsCapturing(0, &status));
    say("  a pointer attribute",
        cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address(device)));
#if CUDA_VERSION >= 12030
    const char *name;
    say("  a kernel's name", cuFuncGetName(&name, function));
#endif
    say("  a free", cudaFree(device));
    say("  a reset", cudaDeviceReset());
}

static void ask_version_at_exit() {
    int version;
    say("the version, in an exit handler registered after cuInit", cuDriverGetVersion(&version));
}

static void ask_after_shutdown() {
    int version;
    const char *name;
    CUcontext context;
    say("the version, in one registered before", cuDriverGetVersion(&version));
    say("  an error's name", cuGetErrorName(CUDA_SUCCESS, &name));
    say("  the current context", cuCtxGetCurrent(&context));
    say("  cuInit", cuInit(0));
}

int main() {
    setvbuf(stdout, nullptr, _IOLBF, 0);
    atexit(ask_after_shutdown);
    ask_resolver();
    if (cudaMalloc(&device, SIZE) || cudaMallocHost(&pinned, SIZE) ||
        cudaMallocManaged(&managed, SIZE))
        return EXIT_FAILURE;
    atexit(ask_version_at_exit);
    cudaStreamCreate(&blocking);
    cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
    cudaEventCreate(&event);
    ask_allocation();
    ask_pointer("device", device);
    ask_pointer("pinned", pinned);
    ask_pointer("managed", managed);
    ask_pointer("pageable", pageable);
    ask_copies();
    ask_mappings();
    ask_host_pools();
    ask_ordering();
    ask_captures();
    ask_graphs();
    ask_fine_print();
    ask_kernels();
    ask_reset();
    ask_fault();
}
