! The CUDA calls that the Fortran programs make, for an interface block.
integer(c_int) function cudaMalloc(address, bytes) bind(c, name="cudaMalloc")
  import
  type(c_ptr) :: address
  integer(c_size_t), value :: bytes
end function
integer(c_int) function cudaMallocHost(address, bytes) bind(c, name="cudaMallocHost")
  import
  type(c_ptr) :: address
  integer(c_size_t), value :: bytes
end function
integer(c_int) function cudaMemcpy(to, from, bytes, direction) bind(c, name="cudaMemcpy")
  import
  type(c_ptr), value :: to, from
  integer(c_size_t), value :: bytes
  integer(c_int), value :: direction
end function
integer(c_int) function cudaMemset(to, byte, bytes) bind(c, name="cudaMemset")
  import
  type(c_ptr), value :: to
  integer(c_int), value :: byte
  integer(c_size_t), value :: bytes
end function
