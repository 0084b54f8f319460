! Inputs that repeat, and a checksum of every bit.
module arrays
  implicit none
contains
  subroutine fill(x, n, seed)
    integer, intent(in) :: n, seed
    real(8), intent(out) :: x(n)
    integer :: k
    x = [(mod(31 * k * (k + seed) + seed, 1013) / 499.0d0 - 1, k = 1, n)]
  end subroutine

  subroutine show(name, words)
    character(*), intent(in) :: name
    integer, intent(in) :: words(:)
    integer(8) :: hash
    integer :: k
    hash = size(words)
    do k = 1, size(words)
      hash = mod(hash * 1000003 + iand(int(words(k), 8), 4294967295_8), 2147483647_8)
    end do
    print '(a, 1x, i0)', name, hash
  end subroutine
end module
