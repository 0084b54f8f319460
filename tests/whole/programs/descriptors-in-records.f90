! expect: parallel
! Compiled code reads descriptors that no statement names: in the heap, in a module, and in the main program's own storage.
module tiles
  implicit none
  type tile
    real(8) :: weight = 2, unused(200)
    integer :: rows
    real(8), allocatable :: u(:,:), spare(:)
    real(8), allocatable :: gain
  end type
  type(tile), allocatable :: all(:)
contains
  subroutine scale(a, spare, gain)
    real(8) :: a(:,:)
    real(8), allocatable :: spare(:)
    real(8), allocatable :: gain
    integer :: i, j
    do j = 1, size(a, 2) ! on ranks
      do i = 1, size(a, 1)
        a(i,j) = a(i,j) / (size(a) + j) * gain + merge(1, 2, allocated(spare))
      end do
    end do
  end subroutine
end module

program main
  use tiles
  implicit none
  real(8), allocatable :: own(:,:)
  integer :: k, i, j, n
  n = 60 + command_argument_count()
  allocate (all(40))
  do k = 1, 40, 13
    allocate (all(k)%u(n + k, n), all(k)%gain, own(n, n + k))
    all(k)%u = k
    all(k)%gain = 0.5d0 * k
    call scale(all(k)%u, all(k)%spare, all(k)%gain)
    allocate (all(k)%spare(k))
    call scale(all(k)%u, all(k)%spare, all(k)%gain)
    do j = 1, n + k ! on ranks
      do i = 1, n
        own(i,j) = all(k)%u(j,i) / (i + size(own))
      end do
    end do
    print '(i3, 2es25.17)', k, sum(own), own(n,n) ! on ranks
    if (k > 1) write (*, '(a, es25.17)') 'sum(own) ', maxval(abs(all(k)%u - 1)) ! on ranks
    all(41 - k)%rows = n - k / 2
    own(1:all(40 - k + 1)%rows, :) = own(1:all(41 - k)%rows, :) / 3 ! on ranks
    if (k > 14) all(k)%weight = sum(own * own) ! on ranks
    print '(3es25.17)', all(k)%weight, (sum(own(:,i)), i = 1, 2)
    deallocate (own)
  end do
end program
