! expect: parallel
! The twin of ../jacobi-2d.c, in array assignments on allocatable arrays.
! Arguments: n t
include 'common.inc'

program main
  use common
  implicit none
  real(dp), allocatable :: u(:,:), v(:,:)
  real(dp) :: start
  integer :: n, steps, t, i, j
  n = argument(1, 43)
  steps = argument(2, 7)
  allocate (u(n,n), v(n,n))
  do j = 1, n
    do i = 1, n
      u(i,j) = (j - 1 + 2.0_dp * (i - 1)) / n + uniform()
    end do
  end do
  v = u
  start = now()
!$pragma scop
  do t = 1, steps
    v(2:n-1,2:n-1) = 0.5_dp * u(2:n-1,2:n-1) &
                   + 0.125_dp * (u(2:n-1,1:n-2) + u(2:n-1,3:n) + u(1:n-2,2:n-1) + u(3:n,2:n-1))
    u(2:n-1,2:n-1) = 0.5_dp * v(2:n-1,2:n-1) &
                   + 0.125_dp * (v(2:n-1,1:n-2) + v(2:n-1,3:n) + v(1:n-2,2:n-1) + v(3:n,2:n-1))
  end do
!$pragma endscop
  call report('u', u, now() - start)
end program
