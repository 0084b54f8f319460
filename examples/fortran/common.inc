! What the examples share. The inputs and the checksum are those of ../common.h, so twins print the same line.
module common
  use, intrinsic :: iso_fortran_env, only: dp => real64, error_unit, int64
  implicit none
  integer, parameter, private :: wide = selected_int_kind(38)
  integer(wide), parameter, private :: low_64 = 2_wide**64 - 1
contains
  real(dp) function uniform()
    integer(wide), save :: state = 1
    state = iand(state * 6364136223846793005_wide + 1442695040888963407_wide, low_64)
    uniform = int(shiftr(state, 11), int64) * 2.0_dp**(-53)
  end function

  integer function argument(position, default)
    integer, intent(in) :: position, default
    character(32) :: text
    argument = default
    if (position > command_argument_count()) return
    call get_command_argument(position, text)
    read (text, *) argument
  end function

  real(dp) function now()
    integer(int64) :: ticks, rate
    call system_clock(ticks, rate)
    now = real(ticks, dp) / rate
  end function

  subroutine report(name, a, seconds)
    character(*), intent(in) :: name
    real(dp), intent(in) :: a(:,:), seconds
    character(*), parameter :: digits = '0123456789abcdef'
    integer(wide) :: hash
    integer :: i, j, k
    hash = 14695981039346656037_wide  ! FNV-1a
    do j = 1, size(a, 2)
      do i = 1, size(a, 1)
        do k = 0, 56, 8
          hash = iand(ieor(hash, int(ibits(transfer(a(i,j), 0_int64), k, 8), wide)) * 1099511628211_wide, low_64)
        end do
      end do
    end do
    write (error_unit, '(a, f0.6)') 'seconds ', seconds
    print '(a, 1x, 16a)', name, (digits(ibits(hash, k, 4) + 1:ibits(hash, k, 4) + 1), k = 60, 0, -4)
  end subroutine
end module
