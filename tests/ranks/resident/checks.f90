! A loop that prints for some cells, and in the last step stops at two. Only cells after the first of those overflow.
program checks
  implicit none
  integer, parameter :: n = 40000
  real(8), allocatable :: h(:), table(:,:)
  real(8) :: pair(2)
  integer :: i, step
  character(12) :: form
  allocate (h(n), table(3, 3))
  h = 1
  table = reshape([(i, i = 1, 9)], [3, 3])
  form = '(a,i6,l2)'
  open (11, file='log')
  do step = 1, 5
    if (step == 5) h([n*2/5, n*9/10]) = [-9d0, -1d200]
    do i = 1, n
      h(i) = h(i)/1.01d0 + 1/(2 + h(i)*h(i))
      pair = [1d0, 1/(3 + h(i))]
      if (mod(i, 4999) == 5 .and. h(i) > 0) then
        print *, 'cell', i, h(i), real(h(i)), cmplx(h(i), 1, 8), pair, table(1:3:2, 2:3), table(2:1, 1)
        write (11, form, advance='no') trim(form), i, h(i) > 1.5
        write (11, '(2es12.4)') pair(2:1:-1)
      end if
      if (h(i) < 0) then
        write (0, *) 'negative at', i
        stop 'giving up'
      end if
    end do
  end do
end program
