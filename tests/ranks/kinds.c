/* One kernel for each way in which ranks talk, and several ways for rank 0 to end.
 * Arguments: kernels n steps [ending] */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

static void halos(int n, int steps, double a[n][n], double b[n][n]) {
#pragma scop
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 0; j < n; j++)
                b[i][j] = 0.5 * (a[i - 1][j] + a[i + 1][j]);
        for (int i = 1; i < n - 1; i++)
            for (int j = 0; j < n; j++)
                a[i][j] = 0.5 * (b[i - 1][j] + b[i + 1][j]);
    }
#pragma endscop
}

static void sweeps(int n, int steps, double a[n][n], double b[n][n]) {
#pragma scop
    for (int t = 0; t < steps; t++) {
        for (int i = 0; i < n; i++)
            for (int j = 1; j < n; j++)
                a[i][j] -= a[i][j - 1] * b[i][j];
        for (int i = 1; i < n; i++)
            for (int j = 0; j < n; j++)
                a[i][j] -= a[i - 1][j] * b[i][j];
        for (int i = n - 2; i >= 0; i--)
            for (int j = 0; j < n; j++)
                a[i][j] += a[i + 1][j] * b[i][j];
    }
#pragma endscop
}

static void relax(int n, int steps, double a[n][n]) {
#pragma scop
    for (int t = 0; t < steps; t++)
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                a[i][j] = 0.25 * (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]);
#pragma endscop
}

static void edges(int n, double a[n][n], double b[n][n]) {
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            b[i][j] += 0.25 * a[i][j];
    for (int i = 2; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
            a[i][j] = b[i - 2][j] - b[i + 1][j - 1] + b[i][j + 1];
#pragma endscop
}

static void lu(int n, double a[n][n]) {
#pragma scop
    for (int k = 0; k < n - 1; k++)
        for (int i = k + 1; i < n; i++) {
            a[i][k] /= a[k][k];
            for (int j = k + 1; j < n; j++)
                a[i][j] -= a[i][k] * a[k][j];
        }
#pragma endscop
}

static void product(int n, double c[n][n], double a[n][n], double b[n][n]) {
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                c[i][j] += a[i][k] * b[k][j];
#pragma endscop
}

static void exit_with_3(int number) { (void)number, exit(3); }

static void show(int n, const double *array) {
    unsigned long hash = 0;
    for (size_t k = 0; k < sizeof(double[n][n]); k++)
        hash = hash * 1000003 + ((const unsigned char *)array)[k];
    printf("%016lx\n", hash);
}

int main(int argc, char **argv) {
    const char *kernels = argv[1], *ending = argc > 4 ? argv[4] : "";
    int n = atoi(argv[2]), steps = atoi(argv[3]), untouched = !strcmp(ending, "untouched");
    double(*a)[n] = calloc(n, sizeof *a), (*b)[n] = calloc(n, sizeof *b), (*c)[n] = calloc(n, sizeof *c);
    for (int i = 0; i < n && !untouched; i++)
        for (int j = 0; j < n; j++) {
            a[i][j] = (i * 7 + j * 13) % 31 / 31.0 + (i == j) * n;
            b[i][j] = (i * 5 + j * 3) % 17 / 170.0;
        }
    if (!strcmp(ending, "handler"))
        signal(SIGALRM, exit_with_3);
    if (!strcmp(ending, "handler") || !strcmp(ending, "alarm"))
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 300000}, NULL);

    if (strstr(kernels, "lu"))
        lu(n, a);
    if (strstr(kernels, "product"))
        product(n, c, a, b);
    if (strstr(kernels, "sweeps"))
        sweeps(n, steps, a, b);
    if (strstr(kernels, "halos"))
        halos(n, steps, a, b);
    if (strstr(kernels, "relax"))
        relax(n, steps, a);
    if (strstr(kernels, "edges"))
        edges(n, a, b);

    show(n, a[0]), show(n, b[0]), show(n, c[0]);
    fflush(stdout);
    if (!strcmp(ending, "exit"))
        exit(3);
    if (!strcmp(ending, "quick_exit"))
        quick_exit(0);
    if (!strcmp(ending, "_exit"))
        _exit(3);
    if (!strcmp(ending, "abort"))
        abort();
    return 0;
}
