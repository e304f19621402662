/* Programs with a second context. */
#include "common.h"
#include "new_context.h"

#include <cuda.h>

static CUcontext first, second;

void before_scenario(void) {
    device_scratch();
    OK(cuCtxGetCurrent(&first));
    second = new_context();
    OK(cuCtxPopCurrent(&second));
}

void after_scenario(void) {
    OK(cuCtxDestroy(second));
}

/* The first context's memset is not known to be over, and has nothing to do with the block. */
static void store_after_free(CUcontext owner) {
    volatile char *block = NULL;
    CUdeviceptr device = 0;
    OK(cuCtxPushCurrent(second));
    OK(cuMemAlloc(&device, BYTES));
    OK(cuCtxSetCurrent(owner));
    OK(cuMemAllocHost((void **)&block, BYTES));
    if (!fixed)
        OK(cuMemFreeHost((void *)block));
    block[8] = 7;
    if (fixed)
        OK(cuMemFreeHost((void *)block));
    OK(cuCtxPopCurrent(&owner));
}

SCENARIO(store_after_free_in_first) {
    store_after_free(first);
}

SCENARIO(store_after_free_in_second) {
    store_after_free(second);
}
