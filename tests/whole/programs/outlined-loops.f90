! expect: parallel. Each loop moves to an internal procedure, which also runs when the inspector declines.
module sweeps
  implicit none
  type weights
    real(8) :: scale, shift
  end type
contains
  subroutine shapes(lo, n, a, b, c, empty, w, count, k)
    integer :: lo, n, count, k
    real(8) :: a(lo:lo + n - 1, -3:n - 4), b(lo:, 0:), empty(lo:0, 2), line(n), pair(2)
    real(8) :: c(:, :)
    type(weights) :: w
    type(weights) :: own
    integer :: i, m
    m = n
    n = 0
    do k = m - 1, 0, -1 ! shared
      if (k == 3) cycle
      own = weights(w%scale, w%shift + k)
      line = b(:, k) * own%scale + own%shift + size(empty) + ubound(a, 2)
      do i = 2, m
        pair = line(i - 1:i)
        a(lo + i - 1, k - 3) = pair(1) / 3 + pair(2) + c(i, k + 1)
        if (pair(1) > 2) count = count + 1
      end do
    end do
    n = m
  end subroutine
end module

subroutine carried(n, gap, a, verbose, t)
  implicit real(8) (a-h, o-z)
  logical verbose
  integer gap
  dimension a(n, *), work(0:40)
  real(8) noisy
  work = 1
  s = 2
  do 10 j = 1, n, 2 ! shared
    if (verbose) s = s + noisy(u)
    u = j
    do i = 1, n
      work(i) = a(i, j) / 3 + s
    end do
    do 10 i = 1, n
      a(i, j) = work(i) + work(i - gap) * u + a(i, j + 2 * gap)
10 continue
  t = s + j + i
end

! The compiler multiplies this power out, on a path that only the original takes.
subroutine raised(n, a, verbose)
  real(8) a(n, n)
  logical verbose
  k = 5
  do j = 1, n ! shared
    if (verbose) then
      call system_clock(m)
      a(:, j) = [((i * 0.37d0 + j)**k, i = 1, n)]
    end if
    do i = 1, n
      a(i, j) = a(i, j) / 3
    end do
  end do
end

real(8) function noisy(u)
  real(8) :: u
  integer :: ticks
  call system_clock(ticks)
  noisy = 0.5
  u = 0
end

program outlined
  use sweeps
  implicit none
  real(8), allocatable :: a(:, :), b(:, :), c(:, :)
  real(8) :: none(1), t
  integer :: n, i, j, count, k
  n = 24 + command_argument_count()
  allocate (a(n, n), b(2 * n, n), c(n, n))
  do j = 1, n ! shared
    do i = 1, n
      a(i, j) = mod(i * j, 7) * 0.25d0
      b(2 * i - 1:2 * i, j) = a(i, j) + i / 3d0
      c(i, j) = i - j
    end do
  end do
  count = 0
  call shapes(5, n, a, b(::2, :), c, none, weights(0.5d0, 1d0), count, k)
  print '(z16, 4i6)', sum(a), count, k, i, j
  do k = 0, 3
    call carried(n - 2, k / 2, a, mod(k, 2) == 1, t)
    print '(2z17)', sum(a), t
    call raised(n, b, k == 3)
    print '(z16)', iparity(transfer(b, [0_8]))
  end do
end
