! expect: parallel
! Some statements of each loop must keep their order.
module functions
  implicit none
contains
  real(8) function slow(v)
    real(8), intent(in) :: v
    slow = sin(v) * exp(-v * v) + cos(3 * v) + atan(v)
  end function

  subroutine advance(seed, u)
    integer(8), intent(inout) :: seed
    real(8), intent(out) :: u
    seed = mod(seed * 16807_8, 2147483647_8)
    u = seed / 2147483647d0
  end subroutine

  subroutine filter(n, x, z)
    integer :: n, i, j
    real(8) :: x(n), z(0:n), t, v
    t = 0
    do 10 i = 1, n ! shared
      v = 0
      do 5 j = 1, 3
5       v = v + slow(t + j)
      x(i) = v
      t = t + 1d-4
10    z(i) = z(i - 1) / 2 + x(i) * t
    print *, t, v, i, z(n), sum(x)
  end subroutine
end module

program split
  use functions
  implicit none
  integer, parameter :: n = 30011
  real(8) :: point(3), u, v, drawn, mean, x(n), z(0:n)
  complex(8) :: phase
  logical :: is_near
  integer :: i, hits, length
  integer(8) :: seed = 5
  integer, allocatable :: seeds(:)
  call random_seed(size=length)
  seeds = [(i, i = 1, length)]
  call random_seed(put=seeds)
  hits = 0
  walk: do i = 1, n ! shared
    call random_number(point)
    call advance(seed, u)
    if (slow(point(1)) + slow(point(2) * point(3) + u) < 1.5d0) cycle walk
    hits = hits + 1
  end do walk
  call random_number(v)
  print *, hits, point, u, v, seed
  phase = (1, 0)
  mean = 0
  length = 0
  do i = n, 1, -3 ! shared
    phase = phase * (0.6d0, 0.8d0)
    v = slow(real(phase)) + slow(aimag(phase))
    is_near = slow(v) > 0.5d0
    if (is_near) then
      length = length + 1
      x(length) = v
    end if
    mean = 0.9d0 * mean + v
  end do
  print *, phase, mean, length, sum(x(:length)), i, is_near
  do i = 1, n ! shared
    call random_number(drawn)
    v = slow(drawn) * u
    mean = mean + slow(v)
    u = u + 1d-5
  end do
  print *, mean, u
  do i = 1, n ! shared
    v = slow(1d-4 * i)
    if (v > 1) goto 20
    v = slow(v)
20  continue
    mean = mean / 2 + v
  end do
  print *, mean
  z = 1
  call filter(n, x, z)
  call filter(4, x, z)
  do i = 1, n
    v = slow(mean)
    mean = mean / 2 + v
  end do
  print *, mean
end program
