! expect: parallel
! Operators and generic names that are bound to a type, read from its module's file. One of each pair keeps a count.
module types
  implicit none
  integer :: calls = 0
  type pair
    real(8) :: x, y
  contains
    procedure :: added, shifted, dot, scaled, counted
    procedure, pass(b) :: times
    generic :: operator(+) => added, shifted
    generic :: operator(*) => times
    generic :: operator(.dot.) => dot
    generic :: grown => scaled, counted
  end type
  type, extends(pair) :: noisy
  contains
    procedure :: dot => noisy_dot
  end type
contains
  type(pair) function added(a, b)
    class(pair), intent(in) :: a
    type(pair), intent(in) :: b
    added = pair(a%x + b%x, a%y + b%y)
  end function

  type(pair) function shifted(a, by)
    class(pair), intent(in) :: a
    real(8), intent(in) :: by
    calls = mod(3 * calls + 1, 1001)
    shifted = pair(a%x + by, a%y + calls)
  end function

  type(pair) function times(a, b)
    real(8), intent(in) :: a
    class(pair), intent(in) :: b
    times = pair(a * b%x, a * b%y)
  end function

  real(8) function dot(a, b)
    class(pair), intent(in) :: a
    type(pair), intent(in) :: b
    dot = a%x * b%x + a%y * b%y
  end function

  real(8) function noisy_dot(a, b)
    class(noisy), intent(in) :: a
    type(pair), intent(in) :: b
    calls = mod(5 * calls + 1, 1001)
    noisy_dot = a%x * b%x + calls
  end function

  real(8) function scaled(a, by)
    class(pair), intent(in) :: a
    real(8), intent(in) :: by
    scaled = a%x * by
  end function

  real(8) function counted(a, by)
    class(pair), intent(in) :: a
    integer, intent(in) :: by
    calls = mod(7 * calls + by, 1001)
    counted = a%x + calls
  end function
end module
