/* Threads that drive the hooks, the model and the checks at once, on the simulator. This is the
 * test for ThreadSanitizer, which cannot run beside the library's own malloc. */
#include "check/guards/sweep.h"
#include "check/leak/leak.h"
#include "hooks/cuda/library.h"
#include "model/roots.h"
#include "report/summary.h"
#include "runner.h"
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

enum {
    THREADS = 4,
    ROUNDS = 300,
    BYTES = 1000
};

#define OK(call) ck_assert_int_eq(call, CUDA_SUCCESS)
/* For the entries that have no hook. */
#define DRIVER(name) ((__typeof__(name) *)dlsym(cg_driver_open(true), #name))

static CUcontext context;
static CUfunction kernel;
static CUdeviceptr shared_device;
static void *shared_source, *volatile kept[THREADS][ROUNDS];

static void launch(CUstream stream, void *host, CUdeviceptr device) {
    uintptr_t arguments[] = {(uintptr_t)host, device, shared_device};
    size_t bytes = sizeof arguments;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, arguments, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                     CU_LAUNCH_PARAM_END};
    OK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, NULL, extra));
}

static void fill(void *host) {
    memset(host, 1, BYTES);
}

static void run_as_graph(CUstream stream, void *host, CUdeviceptr device) {
    CUgraph graph = NULL;
    CUgraphExec exec = NULL;
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    OK(cuMemcpyHtoDAsync(device, shared_source, BYTES, stream));
    launch(stream, host, device);
    OK(cuStreamEndCapture(stream, &graph));
    OK(cuGraphInstantiateWithFlags(&exec, graph, 0));
    OK(cuGraphLaunch(exec, stream));
    OK(cuStreamSynchronize(stream));
    OK(cuGraphExecDestroy(exec));
}

static void take_step(uint64_t choice, CUstream stream, CUevent event, void *host,
                      CUdeviceptr device) {
    switch (choice % 8) {
    case 0:
        OK(cuMemcpyHtoDAsync(device, shared_source, BYTES, stream));
        break;
    case 1:
        OK(cuMemcpyDtoHAsync(host, shared_device, BYTES, stream));
        break;
    case 2:
        launch(stream, choice & 8 ? host : NULL, device);
        break;
    case 3:
        OK(cuLaunchHostFunc(stream, fill, host));
        break;
    case 4:
        OK(cuEventRecord(event, stream));
        OK(cuStreamWaitEvent(CU_STREAM_LEGACY, event, 0));
        launch(CU_STREAM_LEGACY, NULL, 0);
        break;
    case 5:
        OK(cuStreamSynchronize(stream));
        OK(cuMemcpyDtoH(host, shared_device, BYTES));
        break;
    case 6:
        OK(cuMemcpyHtoDAsync(shared_device, shared_source, BYTES, CU_STREAM_PER_THREAD));
        break;
    default:
        run_as_graph(stream, host, device);
    }
}

static void *work(void *number) {
    uint64_t random = (uintptr_t)number + 1;
    CUevent event = NULL;
    OK(DRIVER(cuCtxSetCurrent)(context));
    OK(DRIVER(cuEventCreate)(&event, 0));
    for (int round = 0; round < ROUNDS; round++) {
        CUstream stream = NULL;
        CUdeviceptr device = 0;
        void *host = NULL;
        OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
        OK(cuMemAlloc(&device, BYTES));
        OK(cuMemAllocHost(&host, BYTES));
        OK(cuMemAllocHost((void **)&kept[(uintptr_t)number][round], 1));
        for (int step = 0; step < 6; step++)
            take_step(next_random(&random), stream, event, host, device);
        if (round % 50 == 0)
            cg_sweep_cuda(&(struct cg_call){.may_call_driver = true});
        OK(cuMemFreeHost(host));
        OK(cuMemFree(device));
        OK(cuStreamDestroy(stream));
    }
    return NULL;
}

START_TEST(correct_threads_get_no_report) {
    static const char unreadable_image[64];
    CUmodule module = NULL;
    cg_roots_start();
    OK(cuInit(0));
    cg_leaks_start();
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(DRIVER(cuCtxSetCurrent)(context));
    OK(DRIVER(cuModuleLoadData)(&module, unreadable_image));
    OK(DRIVER(cuModuleGetFunction)(&kernel, module, "kernel"));
    OK(cuMemAlloc(&shared_device, BYTES));
    OK(cuMemAllocHost(&shared_source, BYTES));

    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        OK(pthread_create(&threads[i], NULL, work, (void *)i));
    for (size_t i = 0; i < THREADS; i++)
        OK(pthread_join(threads[i], NULL));
    ck_assert_uint_eq(cg_run.findings + cg_run.notes, 0);
    ck_assert_uint_gt(cg_history_total(CG_COUNT_FLIGHTS), 0);
}

Suite *test_suite(void) {
    return SUITE_OF("calls", correct_threads_get_no_report);
}
