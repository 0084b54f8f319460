! expect: parallel. One kernel meets whole arrays, strided and reversed sections, fields, and overlapping pointers.
include 'arrays.inc'
module fields
  implicit none
  integer, parameter :: wp = selected_real_kind(12)
  type particle
    real(wp) :: x(3) = 0
    integer :: hits = 0
    complex(wp) :: wave = (1, 0.5)
  end type
  type mesh
    real(wp), allocatable :: u(:,:)
    real(wp) :: weight = 0.3_wp
  end type
contains
  subroutine blur(to, from, weight)
    real(wp), target :: to(0:,:), from(0:,:)
    real(wp), intent(in), optional :: weight
    integer :: i, j
!$pragma scop
    do j = 2, size(to, 2)
      do i = 0, ubound(to, 1)
        to(i,j) = from(i,j) + 0.5_wp * from(i,j-1)
      end do
    end do
    if (present(weight)) to = weight * to
!$pragma endscop
  end subroutine

  elemental real(wp) function pull(x)
    real(wp), intent(in) :: x
    pull = sign(min(x**2, 0.4_wp), -x) + modulo(x, 0.3_wp)
  end function
end module

program main
  use arrays
  use fields
  implicit none
  type(mesh) :: grid
  type(particle) :: p(301)
  real(wp), target :: a(40,31)
  real(wp), pointer :: left(:,:), right(:,:)
  integer :: k
  allocate (grid%u(-3:36,5:35))
  call fill(grid%u, 40 * 31, 1)
  call fill(a, 40 * 31, 2)
  call blur(a, grid%u, grid%weight)
  call blur(grid%u(::2,35:5:-1), a(21:,:), 0.9_wp)
  call blur(a(:9,:), grid%u(:5,:))
  left => a(:,:30)
  right => a(:,2:)
  call blur(right, left, 0.8_wp)
  call blur(a(:,1:0), a(:,1:0), 1.0_wp)
  call show('a', transfer(a, [0]))
  call show('u', transfer(grid%u, [0]))
!$pragma scop
  do concurrent (k = 1:size(p))
    p(k)%x = pull(a(mod(k, 30) + 1,1:3))
    p(k)%hits = nint(9 * p(k)%x(2)) + (k - 150) / 7 + modulo(k - 150, 7)
    p(k)%wave = conjg(p(k)%wave) * cmplx(p(k)%x(1), k, wp) / (2, 1)
  end do
!$pragma endscop
  call show('x', transfer([(p(k)%x, p(k)%wave%re, p(k)%wave%im, k = 1, size(p))], [0]))
  call show('hits', p%hits)
end program
