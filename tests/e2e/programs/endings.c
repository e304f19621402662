/* How a run ends. This program names nothing that libcuguard defines, so a linker is free to drop
 * the library. */
#include "common.h"

#include <signal.h>

SCENARIO(long_download) {
    void *host = NULL;
    OK(cudaMallocHost(&host, BYTES));                                 // @allocated
    TRY(cudaMemcpy(host, device_scratch(), pick(PAGE, BYTES), DOWN)); // @here
    OK(cudaFreeHost(host));
}

SCENARIO(long_memset) {
    TRY(cudaMemset(device_scratch(), 0, SCRATCH_BYTES + pick(1, 0))); // @here
}

SCENARIO(hundred_memsets) {
    for (int i = 0; i < 100; i++)
        OK(cudaMemset(device_scratch(), 0, BYTES));
}

SCENARIO(exit_with_7) {
    device_scratch();
    exit(7);
}

SCENARIO(abort_itself) {
    device_scratch();
    raise(SIGABRT);
}
