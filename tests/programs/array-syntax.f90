! expect: parallel. Assignments, WHERE and FORALL see only old values. Shifts and reductions keep their order.
include 'arrays.inc'
program main
  use arrays
  implicit none
  integer, parameter :: n = 37, m = 29
  real(8) :: a(n,n), b(n,n), c(-2:n-3,0:m-1), rows(n), top
  real(8), allocatable :: grown(:)
  integer :: i, j, t, where_top(1), many
  call fill(a, n * n, 1)
  call fill(b, n * n, 2)
  call fill(c, n * m, 3)
!$pragma scop
  do t = 1, 3
    a(2:,:) = 0.7d0 * a(2:,:) + 0.3d0 * a(:n-1,:)
    b = 0.5d0 * b + 0.25d0 * b(:,n:1:-1)
    where (a > 0.2d0)
      a = a - 0.3d0
      b = b + a
    elsewhere
      b = -b
    end where
    forall (i = 1:n, j = 1:n, i /= j) b(i,j) = b(i,j) - 0.5d0 * b(j,i)
  end do
!$pragma endscop
  call show('a', transfer(a, [0]))
!$pragma scop
  c = cshift(c, 1, 2) - eoshift(c, -2, 1.5d0, 1) + b(:,:m)
  rows = sum(c, dim=2, mask=c > 0)
  c = c - spread(sum(c, 1) / n, 1, n)
  top = maxval(abs(b))
  where_top = maxloc(rows)
  many = count(b > c(0,0))
!$pragma endscop
  print '(z16, 2i6)', top, where_top, many
  call show('c', transfer(c, [0]))
  grown = [1.0d0]
!$pragma scop
  grown = 2 * rows(::2)
!$pragma endscop
  call show('grown', transfer(grown, [0]))
end program
