! expect: parallel in every region, test: ranks. SUM and DOT_PRODUCT keep the order of their additions.
program sums
  implicit none
  integer :: n, i, j
  real(8), allocatable :: a(:,:), x(:), y(:)
  real, allocatable :: s(:)
  real(8) :: total, masked, dot
  real :: single
  n = 160 + command_argument_count()
  allocate (a(n,n), x(n*n), y(n*n), s(n*n))
  do j = 1, n
    do i = 1, n
      a(i,j) = 1d0 / (i + 3*j) - 2d-3
      x(i + n*(j-1)) = 1d0 / (7*i + j)
    end do
  end do
  y = 1 - x
  s = real(x)
  !$pragma scop
  total = sum(a * a)
  !$pragma endscop
  print '(z16)', total
  !$pragma scop
  masked = sum(a, mask=a > 0)
  !$pragma endscop
  print '(z16)', masked
  !$pragma scop
  dot = dot_product(x, y)
  single = sum(s)
  !$pragma endscop
  print '(z16,1x,z8)', dot, single
end program
