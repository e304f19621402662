// MPI's buffers, in each of two ranks. The bugs are rank 0's, and each twin is correct.
#include "busy.h"
#include "common.h"

#include <atomic>
#include <cstdio>
#include <cstring>
#include <initializer_list>
#include <mpi.h>
#include <sys/mman.h>
#include <unistd.h>

constexpr int COUNT = 500;
constexpr size_t LENGTH = COUNT * sizeof(double);
#define WORLD MPI_COMM_WORLD
#define ANY MPI_STATUS_IGNORE
#define REAL MPI_DOUBLE

__global__ void fill(double *to, int count, double value) {
    for (int i = 0; i < count; i++)
        to[i] = value;
}

__global__ void consume(const double *from) {}

static int rank, peer;
static double *device, *pinned, *heap, *spare;
static cudaStream_t stream;
static MPI_Request request;

static void occupy() {
    busy<<<1, 1, 0, stream>>>(pick(600000000, 20000000));
}

static void finalize() {
    MPI_Finalize();
}

void before_scenario() {
    if (!stream) {
        OK(MPI_Init(nullptr, nullptr));
        OK(MPI_Comm_rank(WORLD, &rank));
        OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        atexit(finalize);
    }
    peer = 1 - rank;
    fixed |= rank;
    OK(cudaMalloc(&device, LENGTH));
    OK(cudaMemset(device, 1, LENGTH));
    OK(cudaMallocHost(&pinned, LENGTH));
    memset(pinned, 0, LENGTH);
    heap = (double *)calloc(COUNT, sizeof *heap);
    spare = (double *)calloc(4 * COUNT, sizeof *spare);
    busy<<<1, 1>>>(0); // loading a kernel may wait for the device
    fill<<<1, 1>>>(device, 0, 0);
    consume<<<1, 1>>>(device);
    OK(cudaDeviceSynchronize());
}

void after_scenario() {
    OK(cudaDeviceSynchronize());
    OK(cudaFree(device));
    OK(cudaFreeHost(pinned));
    free(heap);
    free(spare);
}

static void drain() {
    OK(MPI_Recv(spare, 4 * COUNT, REAL, peer, 0, WORLD, ANY));
}

static void feed() {
    OK(MPI_Send(spare, COUNT, REAL, peer, 0, WORLD));
}

static void exchange(const void *buffer, int count, MPI_Datatype type) {
    OK(MPI_Type_commit(&type));
    MPI_Isend(buffer, count, type, peer, 0, WORLD, &request);
    drain();
    OK(MPI_Wait(&request, ANY));
    OK(MPI_Type_free(&type));
}

SCENARIO(long_send) {
    MPI_Isend(pinned, pick(COUNT + 1, COUNT), REAL, peer, 0, WORLD, &request); // @here
    drain();
    OK(MPI_Wait(&request, ANY));
}

SCENARIO(long_send_from_device) {
    MPI_Send(device + 1, COUNT, REAL, fixed ? MPI_PROC_NULL : peer, 0, WORLD); // @here
}

SCENARIO(long_receive_into_local) {
    int local[10];
    const int sent = rank && is_variant("bug") ? 400 : 10, n = pick(400, 10);
    MPI_Sendrecv(spare, sent, MPI_INT, peer, 0, local, n, MPI_INT, peer, 0, WORLD, ANY); // @here
}

SCENARIO(long_persistent_receive) {
    MPI_Recv_init(pinned + pick(1, 0), COUNT, REAL, peer, 0, WORLD, &request); // @here
    OK(MPI_Start(&request));
    spare[COUNT - 1] = 5;
    feed();
    for (int done = 0; !done;)
        OK(MPI_Test(&request, &done, ANY));
    if (!fixed)
        printf("the last element is %g\n", *(volatile double *)&pinned[COUNT]);
    OK(MPI_Request_free(&request));
}

SCENARIO(note_count_is_only_a_limit) {
    MPI_Status status;
    int count = 0;
    MPI_Irecv(heap, pick(1 << 28, COUNT), REAL, peer, 0, WORLD, &request); // @here
    spare[COUNT - 1] = 5;
    feed();
    OK(MPI_Wait(&request, &status) || MPI_Get_count(&status, REAL, &count));
    REQUIRE(count == COUNT && heap[COUNT - 1] == 5);
}

SCENARIO(long_column) {
    MPI_Datatype column;
    OK(MPI_Type_vector(pick(11, 10), 1, 50, REAL, &column));
    exchange(heap + 49, 1, column); // @also
}

SCENARIO(long_subarray) {
    const int sizes[] = {(int)pick(20, 10), 50}, parts[] = {2, 3}, starts[] = {sizes[0] - 2, 47};
    MPI_Datatype corner;
    OK(MPI_Type_create_subarray(2, sizes, parts, starts, MPI_ORDER_C, REAL, &corner));
    exchange(heap, 1, corner); // @also
}

// The last element's padding is not used, so it need not be there.
SCENARIO(long_run_of_structs) {
    const int lengths[] = {1, 1};
    const MPI_Aint places[] = {0, 8};
    const MPI_Datatype types[] = {REAL, MPI_CHAR};
    MPI_Datatype pair;
    OK(MPI_Type_create_struct(2, lengths, places, types, &pair));
    void *pairs = calloc(1, 9 * 16 + 9);
    exchange(pairs, pick(40, 10), pair); // @also
    free(pairs);
}

SCENARIO(long_gather) {
    int count = pick(COUNT, COUNT / 2);
    MPI_Gather(spare, count, REAL, rank ? nullptr : heap, count, REAL, 0, WORLD); // @here
}

SCENARIO(long_listed_gather) {
    const int counts[] = {100, (int)pick(401, 400)}, places[] = {0, 100};
    MPI_Allgatherv(spare, counts[rank], REAL, heap, counts, places, REAL, WORLD); // @here
}

SCENARIO(long_reduction_in_place) {
    MPI_Allreduce(MPI_IN_PLACE, heap, pick(COUNT + 1, COUNT), REAL, MPI_SUM, WORLD); // @here
}

SCENARIO(race_send_before_download) {
    occupy();
    OK(cudaMemcpyAsync(pinned, device, LENGTH, DOWN, stream)); // @also
    consume<<<1, 1, 0, stream>>>(device);
    if (fixed)
        OK(cudaStreamSynchronize(stream));
    MPI_Sendrecv(pinned, 9, REAL, peer, 0, heap, 9, REAL, peer, 0, WORLD, ANY); // @here
}

SCENARIO(race_reduction_before_download) {
    occupy();
    OK(cudaMemcpyAsync(pinned, device, sizeof *pinned, DOWN, stream)); // @also
    while (fixed && cudaStreamQuery(stream) == cudaErrorNotReady) {
    }
    MPI_Allreduce(MPI_IN_PLACE, pinned, 1, REAL, MPI_MAX, WORLD); // @here
}

SCENARIO(race_start_before_download) {
    OK(MPI_Send_init(pinned, COUNT, REAL, peer, 0, WORLD, &request));
    for (int step = 0; step < 3; step++) {
        occupy();
        OK(cudaMemcpyAsync(pinned, device, LENGTH, DOWN, stream)); // @also
        if (fixed || step < 2)
            OK(cudaStreamSynchronize(stream));
        MPI_Start(&request); // @here
        drain();
        OK(MPI_Wait(&request, ANY));
    }
    OK(MPI_Request_free(&request));
}

SCENARIO(note_receive_over_upload) {
    OK(MPI_Isend(spare, COUNT, REAL, peer, 0, WORLD, &request));
    occupy();
    OK(cudaMemcpyAsync(device, pinned, LENGTH, UP, stream));
    if (fixed)
        OK(cudaStreamSynchronize(stream));
    MPI_Recv(pinned, COUNT, REAL, peer, 0, WORLD, ANY); // @here
    OK(MPI_Wait(&request, ANY));
}

SCENARIO(race_upload_of_other_receive) {
    MPI_Request requests[2];
    int done = 0;
    OK(MPI_Irecv(heap, COUNT, REAL, peer, 0, WORLD, &requests[0]));
    OK(MPI_Irecv(pinned, COUNT, REAL, peer, 1, WORLD, &requests[1])); // @also
    feed();
    OK(MPI_Waitany(2, requests, &done, ANY));
    OK(cudaMemcpy(device, heap, LENGTH, UP) || cudaDeviceSynchronize());
    OK(MPI_Barrier(WORLD));
    OK(MPI_Send(spare, COUNT, REAL, peer, 1, WORLD));
    for (done = !fixed; !done;)
        OK(MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE));
    occupy();
    cudaMemcpyAsync(device, pinned + 1, 64, UP, stream); // @here
}

SCENARIO(race_download_over_send) {
    OK(MPI_Issend(pinned, COUNT, REAL, peer, 0, WORLD, &request)); // @also
    OK(cudaMemcpy(device, pinned, LENGTH, UP));
    drain();
    for (int done = !fixed; !done;)
        OK(MPI_Test(&request, &done, ANY));
    cudaMemcpy(pinned, device, LENGTH, DOWN); // @here
}

SCENARIO(race_upload_after_many_steps) {
    for (int step = 0; step < 1000; step++) {
        OK(MPI_Irecv(heap, COUNT, REAL, peer, 0, WORLD, &request)); // @also
        feed();
        if (fixed || step < 999)
            OK(MPI_Wait(&request, ANY));
        cudaMemcpy(device, heap, LENGTH, UP); // @here
    }
}

SCENARIO(race_upload_of_broadcast) {
    OK(MPI_Ibcast(heap, COUNT, REAL, 1, WORLD, &request)); // @also
    if (fixed)
        OK(MPI_Wait(&request, ANY));
    cudaMemcpy(device, heap, LENGTH, UP); // @here
}

SCENARIO(race_unmapped_receive) {
    void *pages = mmap(nullptr, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int count = 0, index = 0;
    OK(MPI_Irecv(pages, COUNT, REAL, peer, 0, WORLD, &request)); // @also
    feed();
    if (fixed)
        OK(MPI_Waitsome(1, &request, &count, &index, MPI_STATUSES_IGNORE));
    munmap(pages, PAGE); // @here
}

// Only a kernel that runs can prove this.
SCENARIO(gpu_row_sent_before_kernel) {
    occupy();
    fill<<<1, 1, 0, stream>>>(pinned, COUNT, 7); // @also
    if (fixed)
        OK(cudaStreamSynchronize(stream));
    MPI_Sendrecv(pinned + 9, 9, REAL, peer, 0, heap, 9, REAL, peer, 0, WORLD, ANY); // @here
}

SCENARIO(gpu_device_row_sent_before_kernel) {
    occupy();
    fill<<<1, 1, 0, stream>>>(device, COUNT, 7); // @also
    if (!fixed)
        MPI_Send(device + 9, 9, REAL, peer, 0, WORLD); // @here
}

SCENARIO(note_kernel_given_receive) {
    OK(MPI_Irecv(pinned, COUNT, REAL, peer, 0, WORLD, &request));
    feed();
    if (fixed)
        OK(MPI_Wait(&request, ANY));
    consume<<<1, 1, 0, stream>>>(pinned); // @here
    OK(MPI_Wait(&request, ANY));
}

SCENARIO(note_download_was_in_time) {
    OK(cudaMemcpyAsync(pinned, device, LENGTH, DOWN, stream));
    for (double began = MPI_Wtime(); MPI_Wtime() < began + 0.3;) {
    }
    if (fixed)
        OK(cudaStreamSynchronize(stream));
    MPI_Sendrecv(pinned, 9, REAL, peer, 0, heap, 9, REAL, peer, 0, WORLD, ANY); // @here
}

SCENARIO(clean_unused_buffers) {
    OK(MPI_Sendrecv(heap + 2 * COUNT, 9, REAL, MPI_PROC_NULL, 0, heap - COUNT, 9, REAL,
                    MPI_PROC_NULL, 0, WORLD, ANY));
    MPI_Message none;
    OK(MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &none, ANY));
    OK(MPI_Mrecv(device + 1, COUNT, REAL, &none, ANY));
    OK(MPI_Bcast(heap + COUNT, 0, REAL, 0, WORLD));
    OK(MPI_Reduce(spare, rank ? heap + COUNT - 1 : heap, COUNT, REAL, MPI_SUM, 0, WORLD));
    OK(MPI_Exscan(spare, rank ? heap : heap + COUNT - 1, COUNT, REAL, MPI_SUM, WORLD));
    const int counts[] = {1, 1}, places[] = {5, 0};
    OK(MPI_Scatterv(rank ? nullptr : spare, rank ? nullptr : counts, rank ? nullptr : places, REAL,
                    heap, 1, REAL, 0, WORLD));
}

SCENARIO(clean_type_over_two_buffers) {
    int local = 1;
    const int lengths[] = {COUNT, COUNT, 1}, ones[] = {1, 1};
    MPI_Aint places[3];
    const MPI_Datatype types[] = {REAL, REAL, MPI_INT};
    MPI_Datatype absolute, relative, resized;
    OK(MPI_Get_address(heap, &places[0]) || MPI_Get_address(pinned, &places[1]) ||
       MPI_Get_address(&local, &places[2]));
    OK(MPI_Type_create_struct(3, lengths, places, types, &absolute));
    exchange(MPI_BOTTOM, 1, absolute);
    places[1] -= places[0];
    places[0] = 0;
    OK(MPI_Type_create_struct(2, ones, places, types, &relative));
    OK(MPI_Type_create_resized(relative, 0, sizeof *heap, &resized));
    OK(MPI_Type_free(&relative));
    exchange(heap, COUNT, resized);
}

SCENARIO(clean_handle_of_freed_type) {
    for (int rows : {10, 2}) {
        MPI_Datatype column;
        OK(MPI_Type_vector(rows, 1, 50, REAL, &column));
        exchange(heap + COUNT - 1 - 50 * (rows - 1), 1, column);
    }
}

SCENARIO(clean_upload_between_a_columns_elements) {
    MPI_Datatype column;
    OK(MPI_Type_vector(10, 1, 50, REAL, &column) || MPI_Type_commit(&column));
    OK(MPI_Irecv(pinned, 1, column, peer, 0, WORLD, &request));
    OK(cudaMemcpy2D(device, 400, pinned + 1, 400, 392, 10, UP));
    OK(MPI_Send(spare, 10, REAL, peer, 0, WORLD));
    OK(MPI_Wait(&request, ANY) || MPI_Type_free(&column));
}

SCENARIO(clean_stencil_beside_exchange) {
    for (int step = 0; step < 3; step++) {
        OK(MPI_Irecv(pinned, 50, REAL, peer, 0, WORLD, &request));
        occupy();
        fill<<<1, 1, 0, stream>>>(pinned + 50, 300, step);
        consume<<<1, 1, 0, stream>>>(pinned);
        OK(MPI_Send(pinned + COUNT - 50, 50, REAL, peer, 0, WORLD));
        OK(MPI_Wait(&request, ANY));
        OK(cudaStreamSynchronize(stream));
    }
}

SCENARIO(clean_requests_ended_otherwise) {
    int done = 0;
    OK(MPI_Irecv(heap, COUNT, REAL, peer, 9, WORLD, &request));
    OK(MPI_Cancel(&request) || MPI_Request_free(&request));
    OK(cudaMemcpy(device, heap, LENGTH, UP));
    OK(MPI_Irecv(heap, COUNT, REAL, peer, 0, WORLD, &request));
    feed();
    while (!done)
        OK(MPI_Request_get_status(request, &done, ANY));
    OK(cudaMemcpy(device, heap, LENGTH, UP));
    OK(MPI_Wait(&request, ANY));
}

SCENARIO(clean_many_requests) {
    constexpr int MANY = 6000;
    static MPI_Request requests[2 * MANY];
    static int indices[2 * MANY];
    static char bytes[MANY];
    for (int i = 0; i < MANY; i++)
        OK(MPI_Irecv(bytes + i, 1, MPI_CHAR, peer, 0, WORLD, &requests[i]));
    for (int i = 0; i < MANY; i++)
        OK(MPI_Isend((char *)heap + i % COUNT, 1, MPI_CHAR, peer, 0, WORLD, &requests[MANY + i]));
    for (int count = 0; count != MPI_UNDEFINED;)
        OK(MPI_Testsome(2 * MANY, requests, &count, indices, MPI_STATUSES_IGNORE));
    OK(cudaMemcpy(device, bytes, LENGTH, UP));
    OK(cudaMemcpy(heap, device, LENGTH, DOWN));
}

// The upload is queued early, behind a gate that opens once the message is there.
SCENARIO(clean_upload_behind_gate) {
    static std::atomic<bool> has_arrived;
    has_arrived = false;
    OK(MPI_Irecv(pinned, COUNT, REAL, peer, 0, WORLD, &request));
    OK(cudaLaunchHostFunc(
        stream,
        [](void *) {
            while (!has_arrived)
                usleep(100);
        },
        nullptr));
    OK(cudaMemcpyAsync(device, pinned, LENGTH, UP, stream));
    feed();
    OK(MPI_Wait(&request, ANY));
    has_arrived = true;
}

SCENARIO(clean_get_completed_by_flush) {
    MPI_Win window;
    double *base = nullptr;
    OK(MPI_Win_allocate(LENGTH, 1, MPI_INFO_NULL, WORLD, &base, &window));
    OK(MPI_Win_lock_all(0, window));
    OK(MPI_Rget(heap, COUNT, REAL, peer, 0, COUNT, REAL, window, &request));
    OK(MPI_Win_flush(peer, window));
    OK(cudaMemcpy(device, heap, LENGTH, UP));
    OK(MPI_Wait(&request, ANY) || MPI_Win_unlock_all(window) || MPI_Win_free(&window));
}

SCENARIO(clean_upload_of_own_share) {
    constexpr int SHARE = COUNT / 2;
    OK(MPI_Iallgather(MPI_IN_PLACE, 0, REAL, pinned, SHARE, REAL, WORLD, &request));
    OK(cudaMemcpy(device, pinned + rank * SHARE, LENGTH / 2, UP));
    OK(MPI_Wait(&request, ANY));
}

// MPI's registration caches put their own hooks on mmap.
SCENARIO(clean_pointers_in_a_mapping) {
    constexpr int BLOCKS = 300;
    static auto *table =
        (void **)mmap(nullptr, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < BLOCKS; i++)
        OK(cudaMalloc(&table[i], 64) || cudaDeviceSynchronize());
}

SCENARIO(clean_collective_between_groups) {
    MPI_Comm bridge;
    OK(MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, peer, 7, &bridge));
    OK(MPI_Gather(rank ? spare : nullptr, COUNT, REAL, heap, COUNT, REAL, rank ? 0 : MPI_ROOT,
                  bridge));
    OK(MPI_Comm_free(&bridge));
}
