! Run as `program VARIANT NAME`, like the programs in C.
module fields
  use iso_c_binding
  implicit none
  interface
    include 'cuda_calls.inc'
  end interface
  type(c_ptr) :: device
  real(c_double), target :: pressure(0:4, 3)
contains
  subroutine download(to, bytes)
    type(c_ptr), value :: to
    integer, value :: bytes
    if (cudaMemcpy(to, device, int(bytes, c_size_t), 2) /= 0) stop 3
  end subroutine

  subroutine fetch_flux(excess)
    integer, value :: excess
    real(c_float), target :: flux(-1:3, 2)
    call download(c_loc(flux), 40 + excess)
  end subroutine

  subroutine fetch_column(length, excess)
    integer, value :: length, excess
    real(c_float), target :: column(length)
    call download(c_loc(column), 4 * length + excess)
  end subroutine
end module

program variables
  use fields
  implicit none
  character(16) :: variant, name
  integer :: excess
  call get_command_argument(1, variant)
  call get_command_argument(2, name)
  excess = merge(0, 4, variant == "fixed")
  if (cudaMalloc(device, 4096_c_size_t) /= 0) stop 3
  if (cudaMemset(device, 0, 4096_c_size_t) /= 0) stop 3
  if (name == "flux") call fetch_flux(excess)
  if (name == "column") call fetch_column(len_trim(name), excess)
  if (name == "pressure") call download(c_loc(pressure), 120 + excess)
end program
