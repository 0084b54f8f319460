// expect: parallel
// A sweep over one colour is independent only if it reads none of that colour in another row.
#include <stdio.h>
#include <stdlib.h>

static void by_start(int n, int colour, double (*u)[n]) {
    for (int i = 1; i < n - 1; i++) // on ranks
        for (int j = 1 + (i + colour) % 2; j < n - 1; j += 2)
            u[i][j] = (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]) / (3 + u[i][j]);
}

static void by_condition(int n, int colour, double *u) {
    for (int i = n - 2; i > 0; i--) // on ranks
        for (int j = 1; j < n - 1; j++)
            if (((i + j) & 1) == colour)
                u[i * n + j] = (u[(i - 1) * n + j] + u[(i + 1) * n + j] + u[i * n + j - 1]) / (2 + u[i * n + j]);
}

static void diagonal(int n, int reach, double (*u)[n]) {
    for (int i = 1; i < n - 1; i++)
        for (int j = 1 + i % 2; j < n - 1; j += 2)
            u[i][j] = (u[i - 1][j + reach] + u[i + 1][j]) / (1 + u[i][j]);
}

// Only every other pair of neighbouring rows meets.
static void in_turns(int n, double (*u)[n]) {
    for (int i = 1; i < n - 1; i++)
        for (int j = 2 + i % 2; j < n - 4; j += 4)
            u[i][j] = u[i - 1][j + 1] / (1 + u[i][j]) + 1;
}

// A remainder changes its sign half way, and from there on rows meet.
static void through_zero(int n, int middle, double (*u)[n]) {
    for (int i = 1; i < n - 1; i++)
        for (int j = 2 + (middle - i) % 2; j < n - 5; j += 4)
            u[i][j] = u[i + 1][j - 1 + 4 * (j < 0)] / (1 + u[i][j]) + 1;
}

int main(int argc, char **argv) {
    (void)argv;
    for (int n = 60 + argc; n < 64; n++) {
        double (*u)[n] = malloc(sizeof(double[n][n])), sum = 0;
        for (int k = 0; k < n * n; k++)
            u[k / n][k % n] = 1 + rand() % 97 / 50.0;
        for (int step = 0; step < 4; step++) {
            by_start(n, step % 2, u), by_condition(n, step / 2, *u);
            diagonal(n, step % 3 - 1, u), in_turns(n, u), through_zero(n, n / 2 + step, u);
        }
        for (int k = 0; k < n * n; k++)
            sum = 0.999 * sum + u[k / n][k % n];
        printf("%a\n", sum);
    }
}
