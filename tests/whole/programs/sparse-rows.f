! expect: parallel
! Index arrays with declared bounds, in one COMMON block with the vectors, which have none.
      program rows
      parameter (n = 3000, nz = 9 * n)
      common /all/ a(nz), p(n), q(n), icol(nz), irow(n + 1)
      double precision a, p, q
      do j = 1, n + 1
         irow(j) = 9 * j - 8
      end do
      do k = 1, nz
         icol(k) = 1 + mod(k / 9 + mod(k * 7, 40), n)
         a(k) = 1d0 / (3 + mod(k, 11))
      end do
      p = 1
      do it = 1, 6
         call times(n, nz, a, icol, irow, p, q)
         do j = 1, n ! on ranks
            p(j) = q(j) / (1 + q(j) * q(j)) + j * 1d-4
         end do
         icol(it * 4000) = it
      end do
      print '(3es25.17)', p(1), p(n / 2), sum(p)
      end

      subroutine times(n, nz, a, icol, irow, p, q)
      double precision a(nz), p(*), q(*), s
      integer icol(nz), irow(n + 1)
      do j = 1, n ! on ranks
         s = 0
         do k = irow(j), irow(j + 1) - 1
            s = s + a(k) * p(icol(k))
         end do
         q(j) = s
      end do
      end
