! expect: parallel
! OpenMP copies all that an allocatable holds, so no thread may get its own of one that the loop only follows.
module boxes
  type box
    real(8) :: c(3000)
    real(8), allocatable :: v(:)
  end type
end module

subroutine scale(n, a, s)
  integer :: n, i
  real(8) :: a(n), s
  do i = 1, n ! on ranks
    a(i) = sqrt(a(i) + i) * s
  end do
end subroutine

subroutine fill(b, n)
  use boxes
  type(box), allocatable :: b
  integer :: n, i
  do i = 1, n ! on ranks
    b%c(i) = b%c(i) / sqrt(real(i + 1, 8))
  end do
end subroutine

program main
  use boxes
  implicit none
  interface
    subroutine fill(b, n)
      import
      type(box), allocatable :: b
      integer :: n
    end subroutine
  end interface
  integer, parameter :: n = 3000
  type holder
    type(box), allocatable :: inner
  end type
  type(box), allocatable :: b
  type(holder) :: h
  real(8), allocatable :: y(:), scratch(:)
  integer :: i, j, m
  allocate (b, h%inner, y(n), scratch(300000))
  allocate (b%v(-3:n))
  b%v = [(i, i = -3, n)]
  do i = 1, n ! shared
    b%c(i) = sqrt(real(i, 8))
    h%inner%c(i) = 1 / b%c(i)
    if (b%c(i) < 0) stop 3
  end do
  do i = 1, n ! on ranks
    y(i) = b%v(i) / b%c(i) + h%inner%c(i)
  end do
  call fill(b, n)
  call from_host()
  call scale(n, y, b%v(7))
  ! Each thread allocates its own scratch as the loop begins.
  m = 40 + command_argument_count()
  do j = 1, m ! on ranks
    do i = 1, 1000
      scratch(i) = b%c(i + 1000) / j
    end do
    y(j) = scratch(j) + scratch(1000)
  end do
  print *, b%c(n), h%inner%c(n), &
    sum(y)
  if (n > 0) print *, &
    &maxval(y)
contains
  subroutine from_host()
    integer :: k
    do k = 1, n ! on ranks
      b%c(k) = b%c(k) / sqrt(real(k + 2, 8))
    end do
  end subroutine
end program
