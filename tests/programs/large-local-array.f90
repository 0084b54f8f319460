! expect: threads. A callee has 16 MB of scratch, and a copy for each iteration of a tile would take many gigabytes.
module medians
contains
  real(8) function median_of(x, n)
    real(8) :: x, t(2000000)
    do k = 1, n
      t(k) = x / k
    end do
    median_of = t(1 + mod(int(x), n))
  end function
end module

program large_local_array
  use medians
  use, intrinsic :: iso_c_binding
  interface
    integer(c_int) function setrlimit(resource, limits) bind(c)
      import
      integer(c_int), value :: resource
      integer(c_long) :: limits(2)
    end function
  end interface
  integer(c_int), parameter :: rlimit_data = 2
  real(8) :: a(20000)
  print *, setrlimit(rlimit_data, [400000000_c_long, 400000000_c_long])
  n = 20 + command_argument_count()
  a = [(i, i = 1, 20000)]
  !$pragma scop
  do i = 1, 20000
    do while (a(i) > 50)
      a(i) = median_of(a(i) + 1, n) / 2
    end do
  end do
  !$pragma endscop
  print *, sum(a)
end program
