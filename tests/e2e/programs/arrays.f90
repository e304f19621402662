! Run as `program VARIANT NAME`. Each case goes `over` elements too far: none, if it is fixed.
module calls
  use iso_c_binding
  implicit none
  interface
    include 'cuda_calls.inc'
    ! These are in arrays.c, as MPI's wrappers would be in a library.
    subroutine download(to, device, skipped, bytes) bind(c)
      import
      type(c_ptr), value :: to, device
      integer(c_int), value :: skipped, bytes
    end subroutine
    subroutine download_twice(to, device, first_bytes, second_bytes) bind(c)
      import
      type(c_ptr), value :: to, device
      integer(c_int), value :: first_bytes, second_bytes
    end subroutine
    subroutine clear(to, bytes) bind(c)
      import
      type(c_ptr), value :: to
      integer(c_int), value :: bytes
    end subroutine
  end interface
  type(c_ptr) :: device
  integer :: over, hundred
end module

module cases
  use calls
  implicit none
  type mesh
    integer :: steps
    real(8), allocatable :: u(:, :)
    real(4) :: edge(0:3)
  end type
  real(8), target :: pressure(0:4, 3)
  real(8), allocatable, target :: field(:, :, :), wide(:)
  real(8), pointer :: inbox(:)
  type(mesh), target :: grid
contains
  subroutine run_local
    real(4), target :: flux(-1:3, 2)
    call download(c_loc(flux(2, 2)), device, 0, 4 * (2 + 64 * over))
  end subroutine

  subroutine run_saved
    integer(2), save, target :: counts(-200:-100)
    call download(c_loc(counts(-101)), device, 0, 2 * (2 + over))
  end subroutine

  subroutine run_common(is_last)
    logical, value :: is_last
    real(4), target :: head(0:4), tail(3)
    common /shared/ head, tail
    if (is_last) call download(c_loc(tail(2)), device, 0, 4 * (2 + over))
    if (.not. is_last) call download(c_loc(head(4)), device, 0, 4 * (4 + over))
  end subroutine

  subroutine run_automatic(first, last)
    integer, value :: first, last
    real(4), target :: column(first:last)
    call download(c_loc(column(last)), device, 0, 4 * (1 + over))
    call clear(c_loc(column(first)), 4 * (last - first + 1))
  end subroutine

  ! Optimised, it keeps no record of the upper bound.
  subroutine run_forgetful(last)
    integer :: last
    real(4), target :: sheet(2, 0:last)
    call download(c_loc(sheet(2, 100)), device, 0, 4 * (1 + over))
  end subroutine

  subroutine run_allocatable(skipped, bytes)
    integer, value :: skipped, bytes
    real(8), allocatable, target :: halo(:, :)
    allocate (halo(0:hundred + 1, 4))
    call download(c_loc(halo(100, 4)), device, skipped, bytes)
  end subroutine

  ! The descriptor is passed on, so it stays in memory.
  subroutine run_passed_on
    real(8), allocatable, target :: strip(:)
    allocate (strip(0:9))
    call fill_view(strip)
  end subroutine

  subroutine run_dummy(rows)
    real(8), allocatable, target :: rows(:)
    allocate (rows(-2:hundred))
    call download(c_loc(rows), device, 0, 8 * (103 + over))
    rows(0) = 1
  end subroutine

  ! Its own bounds are not the array's.
  subroutine fill_view(view)
    real(8), target :: view(:)
    call download(c_loc(view(size(view))), device, 0, 8 * (1 + over))
    view(1) = 1
  end subroutine

  subroutine run_polymorphic(self)
    class(mesh), target :: self
    allocate (self%u(2:3, hundred))
    call download(c_loc(self%u(3, 100)), device, 0, 8 * (1 + over))
    self%steps = 1
  end subroutine

  subroutine run_pinned(elements, first, last, step)
    integer, value :: elements, first, last, step
    real(8), pointer, save :: staging(:)
    type(c_ptr) :: block
    if (cudaMallocHost(block, 80_c_size_t) /= 0) stop 3
    call c_f_pointer(block, staging, [elements])
    staging => staging(first:last:step)
    call download(block, device, 8, 8 * (9 + over))
  end subroutine

  subroutine run_race
    type(c_ptr) :: block
    if (cudaMallocHost(block, 80_c_size_t) /= 0) stop 3
    call c_f_pointer(block, inbox, [10])
    call download_twice(block, device, 8 * (4 + over), 32)
  end subroutine

  subroutine store(values, index)
    real(8), volatile :: values(*)
    integer, value :: index
    values(index) = 0.1d0
  end subroutine
end module

program arrays
  use cases
  implicit none
  character(32) :: variant, name
  real(8), allocatable, target, save :: owner(:)
  character(8), allocatable, target, save :: words(:)
  class(mesh), allocatable, save :: solver
  call get_command_argument(1, variant)
  call get_command_argument(2, name)
  over = merge(0, 2, variant == "fixed")
  hundred = 98 + command_argument_count()
  if (cudaMalloc(device, 4096_c_size_t) /= 0) stop 3
  if (cudaMemset(device, 0, 4096_c_size_t) /= 0) stop 3
  select case (name)
  case ("local")
    call run_local
  case ("saved")
    call run_saved
  case ("in_module")
    call download(c_loc(pressure(3, 3)), device, 0, 8 * (2 + over))
  case ("common_last", "common_first")
    call run_common(name == "common_last")
  case ("automatic")
    call run_automatic(hundred - 103, hundred)
  case ("forgetful")
    call run_forgetful(hundred)
  case ("passed_on")
    call run_passed_on
  case ("race")
    call run_race
  case ("allocatable")
    call run_allocatable(0, 8 * (2 + over))
  case ("odd_bytes")
    call run_allocatable(3, 13 + over)
  case ("dummy")
    call run_dummy(owner)
  case ("behind_view")
    allocate (owner(0:9))
    call fill_view(owner)
  case ("module_allocatable")
    allocate (field(-1:1, 0:1, 5:6))
    call download(c_loc(field(0, 1, 6)), device, 0, 8 * (2 + over))
  case ("moved")
    allocate (wide(0:9))
    call move_alloc(wide, owner)
    call download(c_loc(owner), device, 0, 8 * (10 + over))
  case ("before_start")
    allocate (wide(0:9))
    call download(c_loc(wide), device, -8 * over, 80)
  case ("component")
    allocate (grid%u(0:1, 3))
    call download(c_loc(grid%u), device, 0, 8 * (6 + over))
  case ("fixed_component")
    call download(c_loc(grid%edge(3)), device, 0, 4 * (1 + over))
  case ("polymorphic")
    allocate (solver)
    call run_polymorphic(solver)
  case ("characters")
    allocate (words(3))
    call download(c_loc(words(3)), device, 0, 8 * (1 + over))
  case ("pinned")
    call run_pinned(10, 1, 10, 1)
  case ("part_of_block")
    call run_pinned(5, 1, 5, 1)
  case ("with_gaps")
    call run_pinned(20, 1, 20, 2)
  case ("libc")
    allocate (wide(0:9))
    call clear(c_loc(wide(8)), 8 * (2 + over))
  case ("guard", "guard_at_exit")
    allocate (field(0:2, 2, 2))
    call store(field, 12 + over / 2)
    if (name == "guard") deallocate (field)
  case ("guard_in_front")
    allocate (field(0:2, 2, 2))
    call store(field, 1 - over / 2)
  case ("trap")
    allocate (wide(0:131071))
    call clear(c_loc(wide), 8)
    call store(wide, 131072 + over)
  case default
    stop 4
  end select
end program
