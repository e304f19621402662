! halo.c in Fortran, with the same mistakes.
!
! nvcc -g -c kernels.cu && mpif90 -g halo.f90 kernels.o -lcudart -lstdc++ -o halo
module cuda
  use iso_c_binding
  implicit none
  integer(c_int), parameter :: host_to_device = 1, device_to_host = 2
  interface
    integer(c_int) function cudaMalloc(pointer, bytes) bind(c, name='cudaMalloc')
      import
      type(c_ptr) :: pointer
      integer(c_size_t), value :: bytes
    end function
    integer(c_int) function cudaMallocHost(pointer, bytes) bind(c, name='cudaMallocHost')
      import
      type(c_ptr) :: pointer
      integer(c_size_t), value :: bytes
    end function
    integer(c_int) function cudaFree(pointer) bind(c, name='cudaFree')
      import
      type(c_ptr), value :: pointer
    end function
    integer(c_int) function cudaFreeHost(pointer) bind(c, name='cudaFreeHost')
      import
      type(c_ptr), value :: pointer
    end function
    integer(c_int) function cudaMemcpy(to, from, bytes, way) bind(c, name='cudaMemcpy')
      import
      type(c_ptr), value :: to, from
      integer(c_size_t), value :: bytes
      integer(c_int), value :: way
    end function
    integer(c_int) function cudaMemcpyAsync(to, from, bytes, way, stream) &
        bind(c, name='cudaMemcpyAsync')
      import
      type(c_ptr), value :: to, from, stream
      integer(c_size_t), value :: bytes
      integer(c_int), value :: way
    end function
    integer(c_int) function cudaStreamSynchronize(stream) bind(c, name='cudaStreamSynchronize')
      import
      type(c_ptr), value :: stream
    end function
    subroutine compute_row(row, width, value) bind(c)
      import
      type(c_ptr), value :: row
      integer(c_int), value :: width
      real(c_double), value :: value
    end subroutine
  end interface
end module

program halo
  use cuda
  use mpi
  implicit none
  integer, parameter :: width = 1000, steps = 3
  integer(c_size_t), parameter :: row_bytes = 8 * width
  character(32) :: mistake = ''
  integer :: rank, ranks, above, below, step, error
  type(c_ptr) :: top, ghost, pinned
  real(8), pointer, contiguous :: outgoing(:)
  real(8) :: total = 0

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  if (rank == 0) call get_command_argument(1, mistake)
  above = mod(rank + 1, ranks)
  below = mod(rank + ranks - 1, ranks)
  call check(cudaMalloc(top, row_bytes))
  call check(cudaMalloc(ghost, row_bytes))
  call check(cudaMallocHost(pinned, row_bytes))
  call c_f_pointer(pinned, outgoing, [width])
  do step = 1, steps
    call compute_row(top, width, 1d0 * step)
    call check(cudaMemcpyAsync(pinned, top, row_bytes, device_to_host, c_null_ptr))
    if (mistake /= 'early-send') call check(cudaStreamSynchronize(c_null_ptr))
    call exchange(above, below)

    call compute_row(pinned, width, 10d0 * step)
    if (mistake /= 'unpacked-send') call check(cudaStreamSynchronize(c_null_ptr))
    call exchange(below, above)
  end do
  print '(a, i0, a, i0)', 'rank ', rank, ' received ', nint(total)
  call check(cudaFreeHost(pinned))
  call check(cudaFree(ghost))
  call check(cudaFree(top))
  call MPI_Finalize(error)

contains

  subroutine check(result)
    integer(c_int), intent(in) :: result
    if (result == 0) return
    print '(a, i0)', 'halo: CUDA error ', result
    call MPI_Abort(MPI_COMM_WORLD, 1, error)
  end subroutine

  subroutine exchange(to, from)
    integer, intent(in) :: to, from
    real(8), allocatable, target, asynchronous :: incoming(:)
    integer :: requests(2)
    allocate(incoming(0:width - merge(3, 1, mistake == 'long-message')))
    call MPI_Irecv(incoming, width, MPI_REAL8, from, 0, MPI_COMM_WORLD, requests(1), error)
    call MPI_Isend(outgoing, width, MPI_REAL8, to, 0, MPI_COMM_WORLD, requests(2), error)
    if (mistake == 'freed-send') call check(cudaFreeHost(c_loc(outgoing)))
    if (mistake == 'freed-receive') deallocate(incoming)
    if (mistake /= 'early-upload') call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
    call check(cudaMemcpy(ghost, c_loc(incoming), row_bytes, host_to_device))
    total = total + incoming(width - 1)
  end subroutine
end program
