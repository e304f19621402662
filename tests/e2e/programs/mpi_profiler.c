/* Counts sends through MPI's profiling interface, and the questions that only cuguard asks. */
#include <mpi.h>
#include <stdio.h>

static int sends, questions;

int MPI_Isend(const void *buffer, int count, MPI_Datatype type, int peer, int tag,
              MPI_Comm communicator, MPI_Request *request) {
    sends++;
    return PMPI_Isend(buffer, count, type, peer, tag, communicator, request);
}

int MPI_Irecv(void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm communicator,
              MPI_Request *request) {
    return PMPI_Irecv(buffer, count, type, peer, tag, communicator, request);
}

int MPI_Type_size_x(MPI_Datatype type, MPI_Count *size) {
    questions++;
    return PMPI_Type_size_x(type, size);
}

int MPI_Finalize(void) {
    printf("profiler: %d sends, %d questions\n", sends, questions);
    return PMPI_Finalize();
}
