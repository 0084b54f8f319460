! expect: parallel
! Sums and selections through other names, with operands that may be absent, and where all variables are saved.
module inputs
  integer, parameter :: length = 6000
  real(8) :: a(length), out(length), bins(101)
  integer :: keys(length)
  integer(8) :: loc(5) = 0
end module

module cases
  use inputs
contains
  real(8) function work(i)
    work = sqrt(a(i) + 2) / (a(i) + 3) + exp(-a(i))
  end function

  subroutine associated(n)
    real(8) :: most, total
    most = 0; total = 0; iat = 0
    do i = 1, n
      associate (top => most, at => iat)
        if (a(i) > top) then
          top = a(i); at = i
        end if
      end associate
    end do
    do i = 1, n ! shared
      associate (s => total, bin => bins(keys(i)))
        s = s + work(i)
        bin = bin + work(i)
      end associate
    end do
    print *, most, iat, total, bins(3)
  end subroutine

  subroutine masked(x, wanted, all)
    real(8) :: x(:), s, t, u
    logical, optional :: wanted(:), all
    s = sum(x, mask=wanted)
    t = maxval(x, wanted)
    u = sum(x, mask=all)
    print *, s, t, u
  end subroutine

  subroutine follower(n, j)
    integer, optional :: j
    real(8) :: most
    most = merge(0, 100, present(j)); iat = 0
    do i = 1, n
      out(i) = work(i)
      if (a(i) > most) then
        most = a(i); iat = j
      end if
    end do
    print *, most, iat
  end subroutine

  subroutine add(i)
    do 10 j = 1, 1
10  if (a(i) > 1) bins(keys(i)) = bins(keys(i)) - work(i)
  end subroutine

  subroutine hidden_intrinsic(n)
    do i = 1, n ! shared
      bins(keys(i)) = bins(keys(i)) + work(i)
    end do
    do i = 1, n ! shared
      call add(i)
    end do
    print *, bins(3)
  end subroutine

  subroutine single_elements(n)
    type holder
      real(8) :: x
    end type
    type(holder) :: record
    real(8) :: s(1), most(1)
    integer :: count(1)
    s = 0; record%x = 0; most = 0; count = 0
    do i = 1, n ! shared
      s(1) = s(1) + work(i)
      record%x = record%x + a(i)
    end do
    do i = 1, n
      s = s + work(i)
    end do
    do i = 1, n
      if (work(i) > 0.5) count(1) = count(1) + 1
      most(1) = max(most(1), a(i))
    end do
    print *, s, record, most, count
  end subroutine

  subroutine saving(x, m, r)
    real(8) :: x(m), r
    save
    r = sum(x * x) / maxval(x)
  end subroutine

  subroutine windows(n)
    do k = 1, 3
      call saving(a, n, out(k))
    end do
    do i = 1, n - 1000 ! shared
      call saving(a(i), 1000, out(i))
    end do
    print *, sum(out)
  end subroutine
end module

program odd
  use cases
  n = length + command_argument_count()
  do i = 1, n
    a(i) = mod(i * 7919, 10007) / 977d0; keys(i) = mod(i * 31, 101) + 1
  end do
  call associated(n)
  call masked(a(1:n), keys(1:n) > 40, .true.); call masked(a(1:n))
  call follower(n, 3); call follower(n)
  call hidden_intrinsic(n)
  call single_elements(n)
  call windows(n)
end program
