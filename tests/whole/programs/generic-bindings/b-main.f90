program main
  use types
  implicit none
  integer, parameter :: n = 5000
  type(pair) :: p(n), q(n)
  type(noisy) :: loud
  real(8) :: r(n)
  integer :: i
  do i = 1, n
    p(i) = pair(i, 1d0 / i)
  end do
  loud = noisy(1, 2)
  do i = 1, n ! shared
    q(i) = p(i) + 2d0 * p(n + 1 - i)
    r(i) = (q(i) .dot. p(i)) + q(i)%grown(0.5d0)
  end do
  do i = 1, n
    q(i) = q(i) + r(i)
  end do
  do i = 1, n
    r(i) = r(i) + q(i)%grown(i)
  end do
  do i = 1, n
    r(i) = r(i) + (loud .dot. q(i))
  end do
  call through(loud)
  print *, sum(r), sum(q%y), calls
contains
  subroutine through(any)
    class(pair), intent(in) :: any
    integer :: k
    do k = 1, n
      r(k) = r(k) + (any .dot. q(k))
    end do
  end subroutine
end program
