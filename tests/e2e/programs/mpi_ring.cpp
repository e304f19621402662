/* Ranks pass ever larger heap blocks round a ring, and the first prints the total. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    int rank = 0;
    int ranks = 0;
    long sum = 0;
    long total = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int count = 1; count < 1000000; count *= 3) {
        int *block = (int *)malloc(count * sizeof *block);
        for (int i = 0; i < count; i++)
            block[i] = i ^ rank;
        MPI_Sendrecv_replace(block, count, MPI_INT, (rank + 1) % ranks, 0, MPI_ANY_SOURCE, 0,
                             MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        sum += (long)block[count - 1] * (rank + 1);
        free(block);
    }
    MPI_Reduce(&sum, &total, 1, MPI_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%ld\n", total);
    return MPI_Finalize();
}
