! expect: parallel
! Bounds that are constants only in the caller, and loops whose iterations each write a few columns of every row.
module sweeps
contains
  subroutine smooth(n, r, a, b, more)
    integer, intent(in) :: n, r
    integer, intent(in), optional :: more
    real(8) :: a(n,n), b(n,n)
    integer :: i, j, k
    do j = 1 + r, n - r ! shared
      do i = 1, n
        do k = -r, r
          b(i,j) = b(i,j) + a(i,j+k) / (2*r + 1)
        end do
        if (present(more)) then
          do k = 1, more
            b(i,j) = b(i,j) / 2
          end do
        end if
      end do
    end do
  end subroutine

  subroutine turn(n, width, a, b)
    integer :: n, width, i, j, first
    real(8) :: a(n,n), b(n,n)
    do first = 1, n, width ! shared
      do i = 1, n
        do j = first, min(n, first + width - 1)
          b(j,i) = b(j,i) + sqrt(a(i,j))
        end do
      end do
    end do
  end subroutine

  ! With `rows` beyond `n`, the last columns of one row are the first of the next.
  subroutine wrap(n, rows, b)
    integer :: n, rows, i, j
    real(8) :: b(0:*)
    do j = 0, rows - 1 ! shared
      do i = 0, n - 3
        b(j + n*i) = sqrt(b(j + n*i)) + i + j
      end do
    end do
  end subroutine
end module

program columns
  use sweeps
  integer :: n, i
  real(8), allocatable :: a(:,:), b(:,:)
  n = 90 + command_argument_count()
  a = reshape([(mod(7*i, 11) / 3d0, i = 1, n*n)], [n, n])
  b = a
  call smooth(n, 2, a, b)
  call smooth(n, 2, b, a, 3)
  call turn(n, n / 12, a, b)
  do i = 0, 3
    call wrap(n, n + i*i*i, b)
    print '(2es25.17)', sum(a), sum(b * a)
  end do
end program
