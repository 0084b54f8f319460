// expect: parallel
// C leaves the larger of 0 and -0 open, so that pair is left out.
#include "common.h"

int main(void) {
    enum { N = 9 };
    const double x[N] = {-INFINITY, -2.5, -0x1p-1074, 0, 0x1p-149, 1, 1 + 0x1p-52, INFINITY, NAN};
    static double wide[2][N][N];
    static float narrow[2][N][N];
#pragma scop
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            wide[0][i][j] = fmax(x[i], x[j]);
            wide[1][i][j] = fmin(x[i], x[j]);
            narrow[0][i][j] = fmaxf(x[i] + 0x1p-1074, x[j] + 0x1p-1074);
            narrow[1][i][j] = fminf(x[i] + 0x1p-1074, x[j] + 0x1p-1074);
        }
#pragma endscop
    show("wide", wide, sizeof wide);
    show("narrow", narrow, sizeof narrow);
    return 0;
}
