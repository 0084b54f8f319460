/* expect: parallel in every region, test: ranks. Minima and maxima of long rows, with zeros of both signs and NaNs in
 * any lane. The bits and the flags are the source's. */
#include "common.h"

#include <fenv.h>

enum { ROWS = 9, COLUMNS = 301 };
static double a[ROWS][COLUMNS], twice[ROWS][COLUMNS];
static float narrow[ROWS * COLUMNS];

__attribute__((noinline)) static void compared(int n) {
    double greatest = -1;
    float least = 1;
#pragma scop
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < n; j++) {
            double x = 2 * a[i][j];
            twice[i][j] = x;
            if (x > greatest)
                greatest = x;
        }
    for (int k = 0; k < ROWS * n; k++)
        least = narrow[k] < least ? narrow[k] : least;
#pragma endscop
    printf("%a %a", greatest, least);
}

__attribute__((noinline)) static void called(int n) {
    double greatest = NAN, largest = 0;
    float least = 1;
#pragma scop
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < n; j++) {
            greatest = fmax(greatest, a[i][j]);
            largest = fmax(fabs(a[i][j]), largest);
        }
    for (int k = 0; k < ROWS * n; k++)
        least = fminf(least, narrow[k]);
#pragma endscop
    /* Which of two zeros these give is left open. */
    printf("%a %a %a", greatest + 0, largest, least + 0);
}

int main(void) {
    const double planted[] = {0.0, -0.0, NAN, 0.0, -0.0, INFINITY, 3};
    for (int run = 0; run < 140; run++) {
        for (int k = 0; k < ROWS * COLUMNS; k++) {
            int is_planted = draw() > (run % 2 ? 0.49 : 0.499);
            a[k / COLUMNS][k % COLUMNS] = is_planted ? planted[(int)((draw() + 0.5) * (1 + run % 7))] : draw() - 0.6;
            narrow[k] = (float)-a[k / COLUMNS][k % COLUMNS];
        }
        for (int which = 0; which < 2; which++) {
            feclearexcept(FE_ALL_EXCEPT);
            (which ? called : compared)(COLUMNS - run % 11);
            printf(" flags %#x\n", fetestexcept(FE_ALL_EXCEPT));
        }
    }
    show("twice", twice, sizeof twice);
    return 0;
}
