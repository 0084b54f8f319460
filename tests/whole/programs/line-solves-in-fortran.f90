! expect: parallel
! Recurrences along the outer loop, with statements before the inner one. The last three cannot run them again.
program lines
  implicit none
  integer, parameter :: n = 80, m = 90
  real(8) :: u(3,n,m), scale(m), factor, before
  integer :: i, j, k, next, step
  do j = 1, m
    scale(j) = 3 + mod(j, 5)
    do i = 1, n
      u(:,i,j) = [mod(7*i + 13*j, 11), i, j] / 3d0
    end do
  end do
  do step = 1, 3
    do j = 1, m - 1 ! shared
      next = j + 1
      factor = 1 / scale(j)
      do i = step, n
        do k = 1, 3
          u(k,i,next) = u(k,i,next) - factor * u(4-k,i,j)**2 / (1 + u(k,i,j)**2)
        end do
      end do
    end do
    do 10 j = m - 1, 1, -1 ! shared
      next = j + 1
      do 10 i = n, 2, -1
10  u(1,i,j) = u(1,i,j) + sin(u(1,i,next))
    do j = 2, m
      before = j
      do i = 1, n
        before = u(2,i,j-1) / 2 + sqrt(abs(before))
        u(2,i,j) = before
      end do
    end do
    do j = 2, m
      block
        real(8) :: own
        own = 1
        do i = 1, n
          own = u(3,i,j-1) / 2 + sqrt(abs(own))
          u(3,i,j) = own
        end do
      end block
    end do
    do j = 2, m
      before = merge(u(3,1,j), 1d0, j > 2)
      do i = 1, n
        u(3,i,j) = u(3,i,j-1) / 2 + sqrt(abs(before))
      end do
    end do
    print '(3es25.17)', sum(u(1,:,:)), sum(u(2,:,:)), sum(u(3,:,:))
  end do
end program
