/* Loops that print or stop for some cells. The argument names what the last step does at two of them. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 40000 };

static double step(int n, double *h, const int *fate, FILE *log) {
    double mass = 0;
    for (int i = 0; i < n; i++) {
        h[i] = h[i] / 1.01 + 1 / (2 + h[i] * h[i]), mass += h[i];
        if (fate[i] == 1) {
            printf("cell %d has %a\n", i, h[i]), puts("that is much"), putchar('.');
            fprintf(stderr, "see %d\n", i), fputs("noted\n", log), fprintf(log, "%d\n", i), fflush(log);
        }
        if (fate[i] == 2)
            fprintf(stderr, "giving up at %d\n", i), exit(3 + (i > n / 2));
        assert(fate[i] != 3);
        h[i] += 1 / (fate[i] - 4);
        if (fate[i] == 5)
            __builtin_trap();
    }
    return mass;
}

static void step_back(int n, double *h, const int *fate) {
    for (int i = n - 1; i >= 0; i--) {
        h[i] = 1 / (1 + h[i]) + 1 / (3 + h[i]);
        if (fate[i] == 1)
            printf("back at %d\n", i);
    }
}

int main(int argc, char **argv) {
    int n = N + argc, *fate = calloc(n, sizeof *fate);
    double *h = calloc(n, sizeof *h);
    FILE *log = fopen("log", "w");
    for (int i = 5; i < n; i += 4999)
        fate[i] = 1;
    for (int pass = 0; pass < 5; pass++) {
        if (pass == 4)
            fate[n * 2 / 5] = argv[1][0] - '0', fate[n * 9 / 10] = argv[1][1] - '0';
        printf("%a\n", step(n, h, fate, log));
        step_back(n, h, fate);
    }
    return 0;
}
