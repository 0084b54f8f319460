! expect: parallel
! A scan over a parameter prints each result. Lists, packed rows and work arrays lie beside it.
module work
  implicit none
contains
  subroutine with_rows(n, m, a, w)
    integer :: n, m, a(n), w(m), i, k
    do i = 1, n
      do k = 1, 1 + mod(i, m)
        w(k) = a(i) + k
      end do
      do k = 1, 1 + mod(i, m)
        a(i) = mod(a(i) + w(k), 1000)
      end do
    end do
  end subroutine
end module

program scan
  use work
  implicit none
  integer :: n, i, j, k, count, state, a(300), packed(9000), table(2, 30)
  integer, allocatable :: list(:)
  n = 300 - command_argument_count()
  do i = 1, n ! shared
    state = i
    do j = 1, 20 * n
      state = mod(state * 75 + 74, 65537)
    end do
    a(i) = state
    print *, i, state
  end do
  allocate (list(n))
  do i = 1, n ! shared
    count = 0
    do j = 1, n
      if (mod(a(i) + a(j), 7) /= 0) cycle
      count = count + 1
      list(count) = j
    end do
    packed(i) = 0
    do k = 1, count
      packed(i) = packed(i) + k * list(k)
    end do
  end do
  k = n
  do i = 1, n - 10 ! shared
    do j = 1, n / 10
      k = k + 1
      packed(k) = a(i) - j
    end do
  end do
  print *, k, sum(packed(:k))
  ! Only the copy back reads this work array.
  table = 0
  call with_rows(n, 30, a, table(1, :))
  print *, sum(a), table(1, :)
end program
