! expect: parallel
! The twin of ../matmul.c. Fortran's columns are C's rows, so this is C = C + B A.
! Arguments: n
include 'common.inc'

program main
  use common
  implicit none
  real(dp), allocatable :: a(:,:), b(:,:), c(:,:)
  real(dp) :: start
  integer :: n, i, j
  n = argument(1, 37)
  allocate (a(n,n), b(n,n), c(n,n))
  do j = 1, n
    do i = 1, n
      a(i,j) = uniform() - 0.5_dp
      b(i,j) = uniform() - 0.3_dp
      c(i,j) = uniform()
    end do
  end do
  start = now()
  call multiply(n, c, b, a)
  call report('C', c, now() - start)
contains
  subroutine multiply(n, c, left, right)
    integer, intent(in) :: n
    real(dp), intent(inout) :: c(n,n)
    real(dp), intent(in) :: left(n,n), right(n,n)
    integer :: i, j, k
!$pragma scop
    do j = 1, n
      do k = 1, n
        do i = 1, n
          c(i,j) = c(i,j) + left(i,k) * right(k,j)
        end do
      end do
    end do
!$pragma endscop
  end subroutine
end program
