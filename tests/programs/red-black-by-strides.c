// expect: parallel in every region
/* The columns that a strided loop touches must not seem to run past the end of a row. */
#include "common.h"

static void relax(int n, double u[n][n]) {
#pragma scop
    for (int colour = 0; colour < 2; colour++)
        for (int i = 1; i < n - 1; i++)
            for (int j = 1 + (i + colour) % 2; j < n - 1; j += 2)
                u[i][j] = 0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]);
#pragma endscop
}

/* More steps than an epoch has. */
static void relax_and_log(int n, int steps, double u[n][n], double *log) {
#pragma scop
    for (int t = 0; t < steps; t++) {
        double worst = 0;
        for (int colour = 0; colour < 2; colour++)
            for (int i = 1; i < n - 1; i++)
                for (int j = 1 + (i + colour) % 2; j < n - 1; j += 2) {
                    double change = 0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]) - u[i][j];
                    u[i][j] += 1.5 * change;
                    if (fabs(change) > worst) worst = fabs(change);
                }
        log[t] = worst;
    }
#pragma endscop
}

int main(void) {
    for (int n = 21; n < 23; n++) {
        double (*u)[n] = drawn(n * n);
        relax(n, u), show("u", u, n * sizeof *u);
        double log[35];
        relax_and_log(n, 35, u, log), show("u", u, n * sizeof *u), show("log", log, sizeof log);
        free(u);
    }
}
