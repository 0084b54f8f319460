program top
  interface
    subroutine rows(list, n, m) bind(c)
      integer(8) :: list(*)
      integer, value :: n, m
    end subroutine
  end interface
  integer(8), allocatable :: list(:)
  m = 100000 + command_argument_count()
  list = spread(0_8, 1, m)
  call rows(list, 20, m)
end program
