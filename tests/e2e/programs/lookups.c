/* A program that links no CUDA library and finds the driver's entries at run time. Each scenario
 * copies 24 bytes too many into a pinned block. */
#include "scenario.h"

#include <cuda.h>
#include <dlfcn.h>

enum {
    BYTES = 4000,
};

#define LENGTH (BYTES + pick(24, 0))
#define SPELLING(name) #name
/* The export that cuda.h maps a name to, such as cuMemAlloc_v2, with its type. */
#define EXPORTED(name) ((__typeof__(name) *)dlsym(driver, SPELLING(name)))

typedef __typeof__(cuMemcpyDtoH) download_function;

static void *driver, *host;
static CUdeviceptr device;

static void *resolved(const char *name, int version, cuuint64_t flags) {
    void *entry = NULL;
    OK(EXPORTED(cuGetProcAddress)(name, &entry, version, flags, NULL));
    return entry;
}

void before_scenario(void) {
    if (driver)
        return;
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    REQUIRE(driver != NULL);
    CUcontext context = NULL;
    OK(EXPORTED(cuInit)(0));
    OK(EXPORTED(cuDevicePrimaryCtxRetain)(&context, 0));
    OK(EXPORTED(cuCtxSetCurrent)(context));
    OK(EXPORTED(cuMemAlloc)(&device, 2 * BYTES));
    OK(EXPORTED(cuMemAllocHost)(&host, BYTES));
}

SCENARIO(by_dlsym) {
    download_function *download = dlsym(driver, "cuMemcpyDtoH_v2");
    TRY(download(host, device, LENGTH)); // @here
}

SCENARIO(by_dlsym_per_thread) {
    download_function *download = dlsym(driver, "cuMemcpyDtoH_v2_ptds");
    TRY(download(host, device, LENGTH)); // @here
}

SCENARIO(by_resolver) {
    download_function *download = resolved("cuMemcpyDtoH", 3020, CU_GET_PROC_ADDRESS_DEFAULT);
    TRY(download(host, device, LENGTH)); // @here
}

SCENARIO(by_resolver_per_thread) {
    download_function *download =
        resolved("cuMemcpyDtoH", 12000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    TRY(download(host, device, LENGTH)); // @here
}

SCENARIO(by_resolved_old_resolver) {
    CUresult (*resolve)(const char *, void **, int, cuuint64_t) =
        resolved("cuGetProcAddress", 11030, 0);
    download_function *download = NULL;
    OK(resolve("cuMemcpyDtoH", (void **)&download, 11030, 0));
    TRY(download(host, device, LENGTH)); // @here
}

/* The batch copy of CUDA 12.8 has one argument more than that of 13.0, before the stream. */
SCENARIO(old_batch_abi) {
    CUresult (*batch)(CUdeviceptr *, CUdeviceptr *, size_t *, size_t, CUmemcpyAttributes *,
                      size_t *, size_t, size_t *, CUstream) =
        resolved("cuMemcpyBatchAsync", 12080, 0);
    CUstream stream = NULL;
    OK(EXPORTED(cuStreamCreate)(&stream, CU_STREAM_DEFAULT));
    CUmemcpyAttributes how = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    CUdeviceptr to = (CUdeviceptr)host;
    size_t bytes = LENGTH, first = 0, failed = 0;
    TRY(batch(&to, &device, &bytes, 1, &how, &first, 1, &failed, stream)); // @here
    OK(EXPORTED(cuStreamSynchronize)(stream));
}
