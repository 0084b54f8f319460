! expect: parallel. Loops that stay as written, around kernels whose arrays remain on the ranks.
module state
  implicit none
  real(8) :: tolerance = 1d-3
  integer :: passes
end module

program keeping
  use state
  implicit none
  integer, parameter :: n = 43, m = 38
  real(8), allocatable :: u(:, :), v(:, :)
  real(8) :: w(0:n, 0:m), x(0:n, 0:m)
  allocate (u(n, m), v(n, m))
  call fill(u, n * m)
  v = 0
  call whole_arrays(u, v)
  call show(u, n * m)
  call fill(w, (n + 1) * (m + 1))
  x = w
  call jumping(n, m, w, x)
  call show(w, (n + 1) * (m + 1))
  call fill(w, (n + 1) * (m + 1))
  call returning(n, m, w, x)
  call show(w, (n + 1) * (m + 1))
contains
  subroutine whole_arrays(u, v)
    real(8), intent(inout) :: u(:, :), v(:, :)
    real(8) :: change
    integer :: n, m
    namelist /seen/ change, passes
    n = size(u, 1)
    m = size(u, 2)
    change = 1
    passes = 0
!$pragma scop
    do while (change > tolerance .and. passes < 30)
      v(2:n-1, 2:m-1) = 0.2d0 * (u(1:n-2, 2:m-1) + u(3:n, 2:m-1) + u(2:n-1, 1:m-2) + u(2:n-1, 3:m))
      change = maxval(abs(v(2:n-1, 2:m-1) - u(2:n-1, 2:m-1)))
      u(2:n-1, 2:m-1) = v(2:n-1, 2:m-1)
      passes = passes + 1
      if (mod(passes, 4) == 0) write (*, '(i4, es26.17)') passes, sqrt(change)
      if (passes == 9) then
        print *, u(30, 30)
        write (*, seen)
      end if
    end do
!$pragma endscop
  end subroutine
end program

subroutine jumping(n, m, w, x)
  implicit real(8) (a-h, o-z)
  dimension w(0:n, 0:m), x(0:n, 0:m)
!$pragma scop
  do 30 iter = 1, 100
    err = 0
    do 10 j = 1, m - 1
    do 10 i = 1, n - 1
      x(i, j) = 0.2d0 * (w(i - 1, j) + w(i + 1, j) + w(i, j - 1) + w(i, j + 1))
10  err = max(err, abs(x(i, j) - w(i, j)))
    if (err < 1d-3) go to 40
    do 20 j = 1, m - 1
    do 20 i = 1, n - 1
20  w(i, j) = x(i, j)
    print 99, iter, err
30 continue
40 print *, iter, w(n - 2, m - 2)
!$pragma endscop
99 format (i4, es26.17)
end subroutine

subroutine returning(n, m, w, x)
  implicit none
  integer :: n, m, pass
  real(8) :: w(0:n, 0:m), x(0:n, 0:m), most
!$pragma scop
  do pass = 1, 100
    x(:, 1:m-1) = 0.3d0 * (w(:, 0:m-2) + w(:, 2:m)); most = maxval(x(:, 1:m-1))
    if (most < 2d-2) then
      return
    end if
    w(:, 1:m-1) = x(:, 1:m-1)
    if (most < 1d-1 .and. pass > 20) exit
    if (most < 4d-2) return
  end do
!$pragma endscop
end subroutine

subroutine fill(a, count)
  integer :: count, k
  real(8) :: a(count)
  a = [(mod(k * 7919, 1009) / 1009d0 - 0.5d0, k = 1, count)]
end subroutine

subroutine show(a, count)
  integer :: count, k
  real(8) :: a(count)
  integer(8) :: hash
  hash = 0
  do k = 1, count
    hash = ieor(ishftc(hash, 7), transfer(a(k), hash))
  end do
  print '(z16.16)', hash
end subroutine
