! expect: parallel
! What must keep its order stands within inner loops and conditions.
module particles
  implicit none
  type tally
    real(8) :: energy, virial
    logical :: is_close
  contains
    procedure :: both
    generic :: operator(+) => both
  end type
  real(8), allocatable :: r(:, :), f(:, :)
  integer, allocatable :: partners(:), starts(:)
  integer :: n = 500
contains
  type(tally) function both(a, b)
    class(tally), intent(in) :: a, b
    both%energy = a%energy + b%energy
    both%virial = a%virial + b%virial
    both%is_close = a%is_close .or. b%is_close
  end function

  subroutine forces(total)
    type(tally), intent(out) :: total
    type(tally) :: pair
    real(8) :: d(3), pull(3), square
    integer :: i, j
    total = tally(0, 0, .false.)
    do i = 1, n - 1 ! shared
      do j = i + 1, n
        d = r(:, i) - r(:, j)
        d = d - anint(d)
        square = sum(d**2)
        if (square < 0.1d0) then
          pair%is_close = square < 1d-3
          pair%energy = 1 / square**3
          pair%virial = pair%energy / square
          pull = d * pair%virial
          total = total + pair
          f(:, i) = f(:, i) + pull
          f(:, j) = f(:, j) - pull
        end if
      end do
    end do
  end subroutine

  subroutine lists(length)
    integer :: length, i, j
    real(8) :: d(3), square
    length = 0
    do 10 i = 1, n ! shared
      starts(i) = length
      do 10 j = 1, n
        d = r(:, i) - r(:, j)
        square = sum((d - anint(d))**2)
        if (square < 2d-3) print *, i, j
        if (square > 0.05d0) goto 10
        length = length + 1
        partners(length) = j
10  continue
  end subroutine
end module

program main
  use particles
  implicit none
  type(tally) :: total
  integer :: step, length, i
  allocate (r(3, n), f(3, n), partners(n * n), starts(n))
  do i = 1, n
    r(:, i) = mod(i * i * [0.618034d0, 0.754878d0, 0.56984d0], 1d0)
  end do
  f = 0
  do step = 1, 2
    call forces(total)
    call lists(length)
    print *, total, sum(f**2), length, sum(partners(:length) * 1_8), sum(starts * 1_8)
    r = r + 1d-3 * sin(f)
  end do
end program
