subroutine blend(n, a, b)
  real(8) :: a(n), b(n)
  save
  a = 0.999d0 * a + sqrt(b)
end subroutine
