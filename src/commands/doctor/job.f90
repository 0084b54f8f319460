program job
  implicit none
  real(8) :: a(1000)
  integer :: i
!$pragma scop
  do i = 1, 1000
    a(i) = 2 * (i - 1)
  end do
!$pragma endscop
  print '(i0)', nint(sum(a))
end program job
