! expect: parallel
! The twin of ../gauss-seidel.c, on an array of assumed shape.
! Arguments: n t
include 'common.inc'

program main
  use common
  implicit none
  real(dp), allocatable :: u(:,:)
  real(dp) :: start
  integer :: n, i, j
  n = argument(1, 41)
  allocate (u(0:n-1,0:n-1))
  do j = 0, n - 1
    do i = 0, n - 1
      u(i,j) = (3.0_dp * j + i) / n + uniform()
    end do
  end do
  start = now()
  call gauss_seidel(u, argument(2, 7))
  call report('u', u, now() - start)
contains
  subroutine gauss_seidel(u, sweeps)
    real(dp), intent(inout) :: u(:,:)
    integer, intent(in) :: sweeps
    integer :: t, i, j
!$pragma scop
    do t = 1, sweeps
      do j = 2, size(u, 2) - 1
        do i = 2, size(u, 1) - 1
          u(i,j) = 0.25_dp * (u(i,j-1) + u(i,j+1) + u(i-1,j) + u(i+1,j))
        end do
      end do
    end do
!$pragma endscop
  end subroutine
end program
