! expect: parallel
! Elements add to their corners, whose owners are found from a table of two dimensions.
program mesh
  implicit none
  integer, parameter :: side = 120
  integer, allocatable :: corners(:,:)
  real(8), allocatable :: x(:), y(:), force(:,:)
  real :: load(side*side)
  integer :: i, j, e, step, iand
  allocate (corners(4, side*side), x(side*side), y(side*side), force(3, side*side))
  do j = 0, side - 1
    do i = 0, side - 1
      corners(:, 1 + j*side + i) = 1 + side*mod([j, j, j + 1, j + 1], side) + mod([i, i + 1, i, i + 1], side)
      x(1 + j*side + i) = mod(i*j, 11) + 1d0/(1 + i)
    end do
  end do
  y = 0
  force = 0
  load = 0
  iand = 1
  do step = 1, 6
    if (step == 4) corners(2, 1:50) = [(side*side - 200*i, i = 1, 50)]
    do e = 1, size(corners, 2) ! on ranks
      do i = 1, 4
        y(corners(i, e)) = y(corners(i, e)) + x(corners(5 - i, e))/(i + e) - x(e)/7
      end do
    end do
    do e = 1, size(corners, 2) ! on ranks
      force(:, corners(4, e)) = force(:, corners(4, e)) - y(e)/(x(e) + 3)
      load(corners(iand + 1, e)) = load(corners(iand + 1, e)) + x(e)/(y(e)**2 + 1)
    end do
    print '(3z17)', iparity(transfer(y, [0_8])), iparity(transfer(force, [0_8])), iparity(transfer(load, [0]))
  end do
end program
