! expect: parallel
! Shifts and short last dimensions in array statements, and the reductions of logicals and integers.
module fields
  implicit none
  type state
    real(8), allocatable :: q(:,:,:)
  end type
contains
  subroutine relax(u, v, by)
    real(8), intent(in) :: u(0:,-2:)
    real(8), intent(out) :: v(:,:)
    integer, intent(in) :: by
    v = 0.25d0 * (cshift(u, by, 2) + cshift(u, shift=-1, dim=2) + cshift(u, 1) + eoshift(u, -2, 0.5d0)) ! on ranks
  end subroutine
  subroutine hidden(u, v)
    real(8) :: u(:,:), v(:,:)
    integer :: min, modulo
    min = 3; modulo = -4
    v(:,size(v, 2):1:-1) = cshift(cshift(2 * u, min, 2) - u, modulo, 2) + cshift(cshift(u, 1, 1), 1, 2) ! on ranks
  end subroutine
end module

program shifts
  use fields
  implicit none
  integer, parameter :: n = 150, m = 203
  type(state) :: now, next
  real(8), allocatable, target :: a(:,:), b(:,:), line(:), other(:)
  real(8), pointer :: view(:,:)
  real(8) :: points(20000, 3)
  integer, allocatable :: spin(:,:)
  integer :: i, j, step, shifts_of(m)
  allocate (a(n,m), b(n,m), spin(n,m), now%q(n,m,3), next%q(n,m,3), line(30011), other(30011))
  do j = 1, m
    shifts_of(j) = mod(j, 5)
    do i = 1, n
      a(i,j) = mod(7 * i + 13 * j, 31) / 31d0
    end do
  end do
  line = [(mod(i, 97) / 9d0, i = 1, size(line))]
  now%q = 1 ! on ranks
  points = 2
  do step = 1, 5
    call relax(a, b, step * 97 - 290)
    call hidden(b, a)
    other = cshift(line, 7 * step) - 0.5d0 * cshift(line, -1) ! on ranks
    line = cshift(other, 30011 * step) ! on ranks
    b(2:n,1:m-1:2) = cshift(a(1:n-1,2:m:2), -step, 2) ! on ranks
    ! These read what they write, or shift each row by its own distance.
    a = a + 0.125d0 * cshift(a, 1, 2)
    b = cshift(b, shifts_of, 1) + eoshift(a, 1, dim=2)
    b(:,2:m-1) = (b(:,1:m-2) + b(:,3:m)) / 2
    forall (j = 2:m) b(1,j) = b(1,j-1) / 2
    line(2:) = line(:size(line) - 1)
    view => a(:,2:m)
    a(:,1:m-1) = cshift(view, -1, 2) / 3
    now%q(:,:,2) = b
    next%q = now%q + cshift(now%q, 1, 3) / 2 + cshift(now%q, 1, 2) / 4 ! on ranks
    next%q(1,:,:) = next%q(2,:,:)
    now%q(:,:,1:2) = next%q(:,:,2:3) ! on ranks
    now%q(:,:,2:3) = now%q(:,:,1:2) / 8 ! on ranks
    points(2:,:) = points(2:,:) * 0.5d0 + step ! shared
    spin = int(100 * b) - 20
    print *, count(a > 0.2d0), sum(spin), sum(spin, spin > 0), dot_product(spin(:,1), spin(:,2)) ! on ranks
    print *, any(a > 1d9), any(spin == 3), all(b > -1d9), all(spin > 0), .not. any(line /= line), count(a > 0, kind=8)
    if (any(abs(now%q) > 1d30)) stop 'too large'
    if (all(a < 1d9)) print *, sum(a), sum(b), sum(line), sum(now%q), sum(points), a(1,1), a(n,m), b(2,m-1)
  end do
end program
