! expect: parallel
! The twin of ../adi.c in High Performance Fortran. The directive takes the place of markers. Each rank holds a block
! of columns, so the first sweep needs no messages and the second is a pipeline.
! Arguments: n t
include 'common.inc'

subroutine adi(n, steps, a, b)
  use common, only: dp
  implicit none
  integer, intent(in) :: n, steps
  real(dp), intent(inout) :: a(n,n)
  real(dp), intent(in) :: b(n,n)
!HPF$ DISTRIBUTE (*,BLOCK) :: a, b
  integer :: t, i, j
  do t = 1, steps
!HPF$ INDEPENDENT, NEW(i)
    do j = 1, n
      do i = 2, n
        a(i,j) = a(i,j) - a(i-1,j) * b(i,j)
      end do
    end do
    do j = 2, n
      a(:,j) = a(:,j) - a(:,j-1) * b(:,j)
    end do
  end do
end subroutine

program main
  use common
  implicit none
  real(dp), allocatable :: a(:,:), b(:,:)
  real(dp) :: start
  integer :: n, i, j
  n = argument(1, 39)
  allocate (a(n,n), b(n,n))
  do j = 1, n
    do i = 1, n
      a(i,j) = 1 + uniform()
      b(i,j) = 0.2_dp * (uniform() - 0.5_dp)
    end do
  end do
  start = now()
  call adi(n, argument(2, 5), a, b)
  call report('a', a, now() - start)
end program
