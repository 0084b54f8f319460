! expect: parallel
! Sums and selections in loops, in intrinsics and in callees, on data that tests their order.
module state
  implicit none
  real(8) :: potential = 0
  integer :: calls = 0
  type particle
    real(8) :: mass, place(3)
  end type
contains
  subroutine interact(x, work, waves)
    real(8) :: x, work
    complex(8) :: waves
    if (x < 0.9d0) potential = potential + exp(sin(x))*cos(x)
    work = work - atan(x)*tanh(x) + sin(x)
    waves = waves + cmplx(x, 1, 8)
    calls = calls + 1
  end subroutine

  subroutine sweep(a, total, absent)
    real(8) :: a(:,:), total
    real(8), optional :: absent
    real :: narrow, wide
    complex(8) :: waves
    integer :: i, j
    narrow = 0; wide = 0; waves = 0
    do j = 1, size(a, 2) ! shared
      do 10 i = size(a, 1), 1, -1
        total = total + a(i,j) - a(1,j)
        if (i > j) narrow = real(a(i,j)) + narrow
        waves = waves - a(i,j)*(1d0, 2d0)
10    wide = wide + a(i,j)
    end do
    do j = 1, size(a, 2)
      if (present(absent)) absent = absent + sum(a(:,j))
    end do
    print '(z17,2z9,2z17)', total, narrow, wide, waves
  end subroutine

  subroutine intrinsics(a, v, crowd)
    real(8) :: a(0:,:), v(:), x, y
    type(particle) :: crowd(:)
    complex(8) :: z(size(v)), w
    integer :: at(2), k
    x = sum(a) ! shared
    y = sqrt(abs(sum(a(1:,::2)**2)))/(1 + abs(dot_product(v, v(size(v):1:-1)))) ! shared
    print '(2z17)', x, y
    x = sum(crowd%mass*crowd%place(2), mask=crowd%mass > 0.25d0) ! shared
    z = cmplx(v, 1, 8)
    w = dot_product(z, 2*z) ! shared
    print '(3z17)', x, w
    x = maxval(abs(a - 0.5d0)) ! shared
    y = minval(v, dim=1) + maxval(v, v > 7d300)*0 ! shared
    print '(2z17)', x, y
    at = maxloc(a) ! shared
    k = minloc(v, 1, mask=v > 0.5d0) ! shared
    print *, at, k
    if (sum(v) > minval(a)) print *, 'more' ! shared
    x = maxval(a(:,2:1))
    print '(z17)', x
  end subroutine

  subroutine search(a)
    real(8) :: a(:,:), best, worst
    integer :: i, j, row, column
    best = -1; worst = 2; row = 0; column = 0
    do j = 1, size(a, 2) ! shared
      do i = 1, size(a, 1)
        if (best .le. a(i,j)) then
          row = i
          best = a(i,j)
          column = j - 1
        end if
        if (abs(a(i,j)) < worst) worst = abs(a(i,j))
      end do
    end do
    print '(2z17,2i6)', best, worst, row, column
  end subroutine

  subroutine pairs(n, place, force)
    integer :: n, i, j, bin, counts(0:9)
    real(8) :: place(3,n), force(3,n), along(3), pull
    counts = 0
    do i = 1, n ! shared
      do j = i + 1, n
        along = place(:,i) - place(:,j)
        pull = exp(-sum(along**2))/(1 + along(1)**2)
        if (pull /= pull) cycle
        if (pull > 2) stop 'too close'
        force(:,i) = force(:,i) + pull*along
        force(1:3,j) = force(1:3,j) - pull*along
        bin = min(9, int(pull*10))
        counts(bin) = counts(bin) + 1
      end do
    end do
    print '(3z17,10i7)', force(:,n/2), counts
  end subroutine
end module

program sums
  use state
  use ieee_arithmetic
  implicit none
  real(8), allocatable :: a(:,:), v(:), force(:,:)
  type(particle), allocatable :: crowd(:)
  real(8) :: total, other, r
  complex(8) :: waves
  integer :: kind, k, n
  n = 160 + command_argument_count()
  allocate (a(n,n), v(n*n), crowd(n*n), force(3,n))
  do kind = 0, 4
    do k = 1, n*n
      r = mod(k*2654435761_8, 1000003_8)/1000003d0
      select case (kind)
      case (0); v(k) = r
      case (1); v(k) = r - 0.5d0
      case (2); v(k) = int(4*r)/4d0
      case (3); v(k) = sign(0d0, r - 0.5d0)
      case (4); v(k) = merge(ieee_value(r, ieee_quiet_nan), r, k == 1 .or. k == 9001)
      end select
      crowd(k) = particle(r, v(k))
    end do
    a = reshape(v, [n, n])
    total = 2d0**50*kind; other = 0; waves = 0; force = 0
    call sweep(a, total)
    call sweep(a(::2,:), total, other)
    call intrinsics(a, v, crowd)
    call search(a)
    call pairs(n, v(2), force)
    if (kind == 4) exit
    do k = 1, n*n ! shared
      call interact(v(k), other, waves)
    end do
    print '(4z17,i9)', potential, other, waves, calls
  end do
end program
