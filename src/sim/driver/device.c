/* The devices, each shaped like an H100. They draw on one store of memory. */
#include "sim/driver/device.h"
#include "sim/driver/block.h"
#include <stdio.h>

const int cg_sim_device_attributes[CU_DEVICE_ATTRIBUTE_MAX] = {
    [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024,
    [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X] = 1024,
    [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y] = 1024,
    [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z] = 64,
    [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X] = INT32_MAX,
    [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y] = 65535,
    [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z] = 65535,
    [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK] = 49152,
    [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = 232448,
    [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR] = 233472,
    [CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY] = 65536,
    [CU_DEVICE_ATTRIBUTE_WARP_SIZE] = 32,
    [CU_DEVICE_ATTRIBUTE_MAX_PITCH] = INT32_MAX,
    [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK] = 65536,
    [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR] = 65536,
    [CU_DEVICE_ATTRIBUTE_CLOCK_RATE] = 1980000,
    [CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE] = 2619000,
    [CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH] = 5120,
    [CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE] = 52428800,
    [CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT] = 512,
    [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 132,
    [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = 2048,
    [CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR] = 32,
    [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 9,
    [CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT] = 3,
    [CU_DEVICE_ATTRIBUTE_GPU_OVERLAP] = 1,
    [CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY] = 1,
    [CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS] = 1,
    [CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING] = 1,
    [CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED] = 1,
    [CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY] = 1,
    [CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS] = 1,
    [CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM] = 1,
    [CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH] = 1,
    [CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED] = 1,
    [CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED] = 1,
    [CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED] = 1,
    [CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS] = 1,
    [CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR] = 1,
};

static CUresult give_text(char *out, int size, const char *text) {
    if (!out || size <= 0)
        return CUDA_ERROR_INVALID_VALUE;
    snprintf(out, size, "%s", text);
    return CUDA_SUCCESS;
}

static CUresult give_uuid(CUuuid *out, CUdevice device) {
    CUuuid uuid = {0};
    snprintf(uuid.bytes, sizeof uuid.bytes, "simulated GPU %c", '0' + device);
    return CG_SIM_GIVE(out, uuid);
}

static CUresult give_link(int *out, CUdevice_P2PAttribute attribute, CUdevice device,
                          CUdevice peer) {
    if (!cg_sim_is_device(peer) || peer == device)
        return CUDA_ERROR_INVALID_DEVICE;
    return CG_SIM_GIVE(out, attribute != CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK);
}

CG_SIM_FREE_ENTRY(cuDeviceGetCount, (int *out), CG_SIM_GIVE(out, cg_sim_device_count));
CG_SIM_FREE_ENTRY(cuDeviceGet, (CUdevice * out, int device),
                  CG_SIM_ON_DEVICE(CG_SIM_GIVE(out, device)));
CG_SIM_FREE_ENTRY(cuDeviceGetName, (char *out, int size, CUdevice device),
                  CG_SIM_ON_DEVICE(give_text(out, size, "cuguard simulator")));
CG_SIM_FREE_ENTRY(cuDeviceGetPCIBusId, (char *out, int size, CUdevice device),
                  CG_SIM_ON_DEVICE(give_text(out, size, device ? "0000:01:00.0" : "0000:00:00.0")));
CG_SIM_FREE_ENTRY(cuDeviceGetUuid_v2, (CUuuid * out, CUdevice device),
                  CG_SIM_ON_DEVICE(give_uuid(out, device)));
CG_SIM_FREE_ENTRY(cuDeviceTotalMem_v2, (size_t * out, CUdevice device),
                  CG_SIM_ON_DEVICE(CG_SIM_GIVE(out, CG_SIM_DEVICE_BYTES)));
CG_SIM_FREE_ENTRY(cuDeviceCanAccessPeer, (int *out, CUdevice device, CUdevice peer),
                  cg_sim_is_device(peer) ? CG_SIM_ON_DEVICE(CG_SIM_GIVE(out, peer != device))
                                         : CUDA_ERROR_INVALID_DEVICE);
CG_SIM_FREE_ENTRY(cuDeviceGetP2PAttribute,
                  (int *out, CUdevice_P2PAttribute attribute, CUdevice device, CUdevice peer),
                  CG_SIM_ON_DEVICE(give_link(out, attribute, device, peer)));
CG_SIM_FREE_ENTRY(cuDeviceGetAttribute, (int *out, CUdevice_attribute attribute, CUdevice device),
                  !attribute || attribute >= CU_DEVICE_ATTRIBUTE_MAX
                      ? CUDA_ERROR_INVALID_VALUE
                      : CG_SIM_ON_DEVICE(CG_SIM_GIVE(out, cg_sim_device_attributes[attribute])));
