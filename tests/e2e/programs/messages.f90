! The mpi_f08 bindings, which reach the library by other routes than those of `use mpi`.
program messages
  use mpi_f08
  implicit none
  character(16) :: variant
  real(8), allocatable, asynchronous :: row(:)
  real(8) :: grid(10, 10) = 0
  integer :: first, second, third
  common /settings/ first, second, third
  type(MPI_Request) :: request

  call get_command_argument(1, variant)
  call MPI_Init()
  allocate(row(merge(9, 10, variant == 'long')))
  call MPI_Bcast(first, 3, MPI_INTEGER, 0, MPI_COMM_WORLD)
  call MPI_Allreduce(MPI_IN_PLACE, grid, 100, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD)
  call MPI_Irecv(row, 10, MPI_REAL8, 0, 0, MPI_COMM_SELF, request)
  call MPI_Send(grid(3, :), 10, MPI_REAL8, 0, 0, MPI_COMM_SELF)
  if (variant /= 'freed') call MPI_Wait(request, MPI_STATUS_IGNORE)
  deallocate(row)
  call MPI_Finalize()
end program
