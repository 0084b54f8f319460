C expect: parallel. Fixed form with CRLF, tabs, sequence numbers,
C COMMON, implicit types, shared labels and a statement function.
      PROGRAM DECK                                                      DECK0020
      IMPLICIT DOUBLE PRECISION (A-H, O-Z)                              DECK0030
      PARAMETER (N = 33, LDA = N + 2)                                   DECK0040
      COMMON /WORK/ A(LDA,N), V(N)                                      DECK0050
      DIMENSION W(2*N)                                                  DECK0060
      EQUIVALENCE (W(1), FIRST)                                         DECK0070
      DO 10 J = 1, N                                                    DECK0080
      V(J) = 1D0 / J                                                    DECK0090
      DO 10 I = 1, LDA                                                  DECK0100
   10 A(I,J) = MOD(I*I + 7*J, 23) / 11D0                                DECK0110
      CALL SWEEP(A, LDA, N, V)                                          DECK0120
      W(1) = 3                                                          DECK0130
C$PRAGMA SCOP
      DO 20 I = 2*N, 1, -1                                              DECK0150
         W(I) = FIRST + A(MOD(I, N) + 1, 2)                             DECK0160
   20 CONTINUE                                                          DECK0170
C$PRAGMA ENDSCOP
      WRITE (*, '(4Z17)') ((A(I,J), I = 1, N, 8), J = 1, N, 4), W       DECK0190
      PRINT *, I                                                        DECK0200
      END                                                               DECK0210
      SUBROUTINE SWEEP(A, LDA, N, V)                                    DECK0220
      DOUBLE PRECISION A(LDA,*), V(*), HALF, X, Y                       DECK0230
      HALF(X, Y) = (X + Y) / 2                                          DECK0240
!$pragma scop
	DO 30 K = 1, 3
      D O 30 J = 2, N                                                   DECK0270
      DO30I=N,2,-1                                                      DECK0280
         IF (A(I,J) .LT. 0.2 .OR. I .EQ. J) GO TO 30                    DECK0290
         A(I,J) = HALF(A(I,J-1), A(I,J))                                DECK0300
* A comment between the lines of a statement.
     $          + V(I)**3                                               DECK0320
	1       * .1
   30 CONTINUE                                                          DECK0340
!$pragma endscop
      PRINT *, I, J, K                                                  DECK0360
      END                                                               DECK0370
