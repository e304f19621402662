/* Threads that drive the hooks, the model and the checks at once, on the simulator. This is the
 * test for ThreadSanitizer, which cannot run beside the library's own malloc. */
#include "check/guards/sweep.h"
#include "check/leak/leak.h"
#include "hooks/cuda/library.h"
#include "model/reach.h"
#include "model/resolve.h"
#include "model/roots.h"
#include "model/work.h"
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

static CUcontext contexts[2];
static CUfunction kernel;
static CUdeviceptr shared_device, shared_target;
static atomic_bool has_finished;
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
    OK(cuGraphExecUpdate(exec, graph, &(CUgraphExecUpdateResultInfo){0}));
    CUgraphNode copy = NULL;
    OK(DRIVER(cuGraphGetNodes)(graph, &copy, &(size_t){1}));
    OK(cuGraphNodeSetEnabled(exec, copy, 0));
    OK(cuGraphLaunch(exec, stream));
    OK(cuStreamSynchronize(stream));
    OK(cuGraphExecDestroy(exec));
}

static void launch_with_managed_table(CUstream stream, void *host, CUdeviceptr device) {
    CUdeviceptr table = 0;
    OK(cuMemAllocManaged(&table, BYTES, CU_MEM_ATTACH_GLOBAL));
    OK(cuMemcpyHtoDAsync(table, &host, sizeof host, stream));
    launch(stream, (void *)table, device);
    OK(cuStreamSynchronize(stream));
    OK(cuMemFree(table));
}

static void take_step(uint64_t choice, CUstream stream, CUevent event, void *host,
                      CUdeviceptr device) {
    switch (choice % 9) {
    case 0:
        OK(cuMemcpyHtoDAsync(device, shared_source, BYTES, stream));
        break;
    case 1:
        OK(cuMemcpyDtoHAsync(host, shared_device, BYTES, stream));
        break;
    case 2:
        launch(stream, choice & 16 ? host : NULL, device);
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
        OK(cuMemcpyHtoDAsync(shared_target, shared_source, BYTES, CU_STREAM_PER_THREAD));
        break;
    case 7:
        launch_with_managed_table(stream, host, device);
        break;
    default:
        run_as_graph(stream, host, device);
    }
}

static void *work(void *number) {
    uint64_t random = (uintptr_t)number + 1;
    CUevent event = NULL;
    OK(DRIVER(cuCtxSetCurrent)(contexts[(uintptr_t)number % 2]));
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
        OK(cuMemFreeHost(host));
        OK(cuMemFree(device));
        OK(cuStreamDestroy(stream));
    }
    return NULL;
}

/* Reads every block while the others free theirs: as a sweep does, and as an accusation does. */
static void *inspect(void *unused) {
    const struct cg_call call = {.may_call_driver = true};
    OK(DRIVER(cuCtxSetCurrent)(contexts[0]));
    do {
        void *unreached = NULL;
        cg_sweep_cuda(&call);
        OK(cuMemAllocHost(&unreached, BYTES));
        const struct cg_block block = cg_block_at((uintptr_t)unreached);
        cg_reach_of(&call, &block, 0);
        cg_kernels_may_have_run_since(0);
        OK(cuMemFreeHost(unreached));
    } while (!has_finished);
    return unused;
}

START_TEST(correct_threads_get_no_report) {
    static const char unreadable_image[64];
    CUmodule module = NULL;
    cg_roots_start();
    OK(cuInit(0));
    cg_leaks_start();
    CUresult (*create_context)(CUcontext *, unsigned, CUdevice) =
        dlsym(cg_driver_open(true), "cuCtxCreate_v2");
    OK(create_context(&contexts[1], 0, 0));
    OK(cuDevicePrimaryCtxRetain(&contexts[0], 0));
    OK(DRIVER(cuCtxSetCurrent)(contexts[0]));
    OK(DRIVER(cuModuleLoadData)(&module, unreadable_image));
    OK(DRIVER(cuModuleGetFunction)(&kernel, module, "kernel"));
    OK(cuMemAlloc(&shared_device, BYTES));
    OK(cuMemAlloc(&shared_target, BYTES));
    OK(cuMemAllocHost(&shared_source, BYTES));

    pthread_t threads[THREADS];
    pthread_t inspector;
    OK(pthread_create(&inspector, NULL, inspect, NULL));
    for (uintptr_t i = 0; i < THREADS; i++)
        OK(pthread_create(&threads[i], NULL, work, (void *)i));
    for (size_t i = 0; i < THREADS; i++)
        OK(pthread_join(threads[i], NULL));
    has_finished = true;
    OK(pthread_join(inspector, NULL));
    ck_assert_uint_eq(cg_run.findings + cg_run.notes, 0);
    ck_assert_uint_gt(cg_history_total(CG_COUNT_FLIGHTS), 0);
}

Suite *test_suite(void) {
    return SUITE_OF("calls", correct_threads_get_no_report);
}
