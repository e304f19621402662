// Usage: as workloads. Each workload is one 8-byte message that a process sends to itself, so that
// nothing but the calls is timed.
#include "common.h"

#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <map>
#include <mpi.h>
#include <string>

namespace {

double *pinned, *heap;

void blocking(double *buffer) {
    MPI_Sendrecv(buffer, 1, MPI_DOUBLE, 0, 0, buffer + 1, 1, MPI_DOUBLE, 0, 0, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);
}

void with_requests(double *buffer) {
    MPI_Request requests[2];
    MPI_Irecv(buffer + 1, 1, MPI_DOUBLE, 0, 0, MPI_COMM_SELF, &requests[0]);
    MPI_Isend(buffer, 1, MPI_DOUBLE, 0, 0, MPI_COMM_SELF, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

void reduction() {
    double own = 1, sum = 0;
    MPI_Allreduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_SELF);
}

const std::map<std::string, void (*)()> workloads = {{"blocking", [] { blocking(pinned); }},
                                                     {"requests", [] { with_requests(pinned); }},
                                                     {"heap_requests", [] { with_requests(heap); }},
                                                     {"reduction", reduction}};

double nanoseconds_a_step(void (*step)(), double seconds) {
    constexpr int STEPS = 1000;
    return run_for(seconds, STEPS, [step] {
        for (int i = 0; i < STEPS; i++)
            step();
    });
}

} // namespace

int main(int count, char **arguments) {
    const double seconds = count > 1 ? atof(arguments[1]) : 0;
    int rank = 0;
    double *device = nullptr;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    heap = new double[2]();
    CHECK(cudaMalloc(&device, SMALL));
    CHECK(cudaMallocHost(&pinned, SMALL));
    CHECK(cudaMemcpyAsync(pinned, device, SMALL, cudaMemcpyDeviceToHost));
    CHECK(cudaStreamSynchronize(nullptr));
    for (std::string name; std::cin >> name;) {
        nanoseconds_a_step(workloads.at(name), seconds / 4);
        std::cout << name << " " << nanoseconds_a_step(workloads.at(name), seconds) << std::endl;
    }
    return MPI_Finalize();
}
