/* Ranks in a ring pass a row of their grid to each neighbour. The top row is downloaded; a kernel
 * packs the bottom one straight into pinned memory. An argument plants one mistake:
 *
 *   long-message, early-send, unpacked-send, early-upload, freed-send, freed-receive
 *
 * nvcc -g -c kernels.cu && mpicc -g halo.c kernels.o -lcudart -lstdc++ -o halo */
#include <cuda_runtime_api.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WIDTH = 1000,
    STEPS = 3
};

void compute_row(double *row, int width, double value);

static const size_t ROW_BYTES = WIDTH * sizeof(double);
static const char *mistake = "";

static bool planted(const char *name) {
    return strcmp(mistake, name) == 0;
}

static void check(cudaError_t result) {
    if (result == cudaSuccess)
        return;
    fprintf(stderr, "halo: %s\n", cudaGetErrorString(result));
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

/* Returns the last value that arrived. */
static double exchange(double *outgoing, double *ghost, int to, int from) {
    double *incoming = malloc(planted("long-message") ? ROW_BYTES - 16 : ROW_BYTES);
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(incoming, WIDTH, MPI_DOUBLE, from, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(outgoing, WIDTH, MPI_DOUBLE, to, 0, MPI_COMM_WORLD, &requests[1]);
    if (planted("freed-send"))
        check(cudaFreeHost(outgoing));
    if (planted("freed-receive"))
        free(incoming);
    if (!planted("early-upload"))
        MPI_Waitall(2, requests, statuses);
    /* NOLINTNEXTLINE(clang-analyzer-*): the planted mistakes lead here */
    check(cudaMemcpy(ghost, incoming, ROW_BYTES, cudaMemcpyHostToDevice));
    double last = incoming[WIDTH - 1];
    free(incoming);
    return last;
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc > 1 && rank == 0)
        mistake = argv[1];
    int above = (rank + 1) % ranks, below = (rank + ranks - 1) % ranks;
    double *top, *ghost, *outgoing, sum = 0;
    check(cudaMalloc((void **)&top, ROW_BYTES));
    check(cudaMalloc((void **)&ghost, ROW_BYTES));
    check(cudaMallocHost((void **)&outgoing, ROW_BYTES));
    for (int step = 1; step <= STEPS; step++) {
        compute_row(top, WIDTH, step);
        check(cudaMemcpyAsync(outgoing, top, ROW_BYTES, cudaMemcpyDeviceToHost, 0));
        if (!planted("early-send"))
            check(cudaStreamSynchronize(0));
        sum += exchange(outgoing, ghost, above, below);

        compute_row(outgoing, WIDTH, 10 * step);
        if (!planted("unpacked-send"))
            check(cudaStreamSynchronize(0));
        sum += exchange(outgoing, ghost, below, above);
    }
    printf("rank %d received %g\n", rank, sum);
    check(cudaFreeHost(outgoing));
    check(cudaFree(ghost));
    check(cudaFree(top));
    return MPI_Finalize();
}
