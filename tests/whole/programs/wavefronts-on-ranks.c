// expect: parallel
// Sweeps in place, in both directions and over a table of rows, pass their new values from rank to rank. One over the
// stack cannot.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double limited(double value) {
    while (value > 4)
        value /= 2;
    return value;
}

static void forward(int n, double u[n][n]) {
    for (int i = 2; i < n - 1; i++) // on ranks
        for (int j = 1; j < n - 1; j++)
            u[i][j] = limited(u[i - 2][j] + u[i - 1][j - 1] / 3 + u[i][j - 1] / 5 + u[i + 1][j] / 7 + u[i + 1][j + 1]);
}

static void backward(int n, double u[n][n], float (*cells)[n][3]) {
    for (int i = n - 2; i > 0; i--) // on ranks
        for (int j = n - 2; j > 0; j--) {
            for (int k = 0; k < 3; k++)
                cells[i][j][k] = (float)limited(cells[i + 1][j][2 - k] + cells[i][j + 1][k] / 3 + u[i + 1][j] + k);
            u[i][j] = limited(cbrt(u[i + 1][j] + u[i][j + 1]) + u[i - 1][j] + cells[i][j][1]);
        }
}

static void rows(int n, double **v, double u[n][n]) {
    for (int i = 1; i < n; i++)
        for (int j = 1; j < n; j++)
            v[i][j] = limited(v[i - 1][j] + v[i][j - 1] / 3 + u[i][j]);
}

int main(int argc, char **argv) {
    int n = 150 + argc;
    double (*u)[n] = malloc(n * sizeof *u), **v = malloc(n * sizeof *v);
    float (*cells)[n][3] = calloc(n, sizeof *cells);
    for (int i = 0; i < n; i++)
        v[i] = calloc(n, sizeof **v);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            u[i][j] = (i * 7 + j * 13) % 11 / 3.0;
    for (int step = 0; step < 9; step++) {
        forward(n, u), backward(n, u, cells), rows(n, v, u);
        u[n / 3][step + 2] += 1;
        printf("%a %a %a %a\n", u[1][1], u[n - 2][n - 2], cells[1][1][0], v[n - 1][n - 1]);
    }
    double near[40][40] = {{1, 2, 3}};
    for (int i = 1; i < 40; i++)
        for (int j = 1; j < 40; j++)
            near[i][j] = limited(near[i - 1][j] + near[i][j - 1] / 3 + u[i][j]);
    double sum = near[39][39];
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            sum = sum / 1.0001 + u[i][j] + v[i][j] + cells[i][j][2];
    printf("%a\n", sum);
    return !argv;
}
