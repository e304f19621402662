/* Finds the driver by the look-ups that the real runtime makes, and holds the primary contexts. */
#include "sim/runtime/api.h"
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FIRST_PER_THREAD_VERSION = 7000
};

struct cg_rt_driver cg_rt_legacy, cg_rt_per_thread;
const struct cg_sim_private *cg_rt_private;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int state; /* what every call returns, if not 0 */
static _Atomic(CUcontext) primaries[CG_SIM_DEVICES];
static atomic_bool retained[CG_SIM_DEVICES];
static _Thread_local int chosen_device;

#define ONE(name, version) {#name, offsetof(struct cg_rt_driver, name), version, false},
#define TWIN(name, version, suffix) {#name, offsetof(struct cg_rt_driver, name), version, true},

static const struct entry {
    const char *symbol;
    size_t offset;
    int version;
    bool has_twin;
} entries[] = {CG_SIM_ENTRIES(ONE, TWIN)};

static bool resolve(__typeof__(cuGetProcAddress_v2) *resolver, const struct entry *entry) {
    char name[64];
    void *address = NULL;
    snprintf(name, sizeof name, "%.*s", (int)cg_sim_base_name_length(entry->symbol), entry->symbol);
    resolver(name, &address, entry->version, CU_GET_PROC_ADDRESS_DEFAULT, NULL);
    memcpy((char *)&cg_rt_legacy + entry->offset, &address, sizeof address);
    if (address && entry->has_twin)
        resolver(name, &address,
                 entry->version > FIRST_PER_THREAD_VERSION ? entry->version
                                                           : FIRST_PER_THREAD_VERSION,
                 CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, NULL);
    memcpy((char *)&cg_rt_per_thread + entry->offset, &address, sizeof address);
    return address;
}

static int find_driver(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *address = NULL;
    __typeof__(cuGetProcAddress_v2) *resolver =
        driver ? dlsym(driver, "cuGetProcAddress_v2") : NULL;
    if (!resolver)
        return cudaErrorInsufficientDriver;
    resolver("", &address, 0, 0, NULL);
    resolver("cuInit", &address, 2000, 0, NULL);
    resolver("cuGetProcAddress", &address, 11030, 0, NULL);
    resolver("cuGetProcAddress", &address, 12000, 0, NULL);
    for (size_t i = 0; i < sizeof entries / sizeof *entries; i++)
        if (!address || !resolve(address, &entries[i]))
            return cudaErrorInsufficientDriver;
    CG_RT_TRY(cg_rt_legacy.cuInit(0));
    return cg_rt_legacy.cuGetExportTable((const void **)&cg_rt_private,
                                         &(CUuuid){CG_SIM_PRIVATE_ID})
               ? cudaErrorInsufficientDriver
               : 0;
}

static int release(int device) {
    return atomic_exchange(&retained[device], false)
               ? cg_rt_legacy.cuDevicePrimaryCtxRelease(device)
               : 0;
}

static void stop(void) {
    state = cudaErrorCudartUnloading;
    for (int device = 0; device < CG_SIM_DEVICES; device++)
        release(device);
}

static void start(void) {
    atexit(stop);
    state = find_driver();
}

int cg_rt_need_driver(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    return state;
}

int cg_rt_primary(int device, CUcontext *out) {
    int result = 0;
    if (device < 0 || device >= CG_SIM_DEVICES)
        return cudaErrorInvalidDevice;
    pthread_mutex_lock(&lock);
    if (!retained[device]) {
        CUcontext context = NULL;
        result = cg_rt_legacy.cuDevicePrimaryCtxRetain(&context, device);
        primaries[device] = context;
        retained[device] = !result;
    }
    *out = primaries[device];
    pthread_mutex_unlock(&lock);
    return result;
}

static int use_primary(int device) {
    CUcontext primary;
    CG_RT_TRY(cg_rt_primary(device, &primary));
    CG_RT_TRY(cg_rt_legacy.cuCtxSetCurrent(primary));
    chosen_device = device;
    return 0;
}

int cg_rt_device(void) {
    CUcontext current = NULL;
    cg_rt_legacy.cuCtxGetCurrent(&current);
    for (int device = 0; current && device < CG_SIM_DEVICES; device++)
        if (current == primaries[device])
            return device;
    CUdevice device;
    return current && !cg_rt_legacy.cuCtxGetDevice(&device) ? device : chosen_device;
}

int cg_rt_need_context(void) {
    CUcontext current;
    CG_RT_TRY(cg_rt_need_driver());
    CG_RT_TRY(cg_rt_legacy.cuCtxGetCurrent(&current));
    for (int device = 0; current && device < CG_SIM_DEVICES; device++)
        if (current == primaries[device] && !retained[device])
            return use_primary(device);
    return current ? 0 : use_primary(chosen_device);
}

static int reset(int device) {
    CG_RT_TRY(cg_rt_legacy.cuDevicePrimaryCtxReset(device));
    return release(device);
}

CG_RT_FREE_API(cudaDeviceReset, (void), reset(cg_rt_device()));
CG_RT_FREE_API(cudaSetDevice, (int device), use_primary(device));
