// expect: parallel
// A copy is told of the constants that its original may know. Those that only look constant must not mislead it.
#include <fenv.h>
#include <math.h>
#include <stdio.h>

enum { N = 600 };
static double a[N + 40], b[N];

__attribute__((noipa)) static void smooth(int n, int radius) {
    for (int i = 0; i < n; i++) { // shared
        double weight = 0.7;
        b[i] = 0;
        for (int k = 0; k <= 2 * radius; k++)
            b[i] += a[i + k] * (weight *= 0.3);
    }
}

static void sum_up(int n, int count) {
    for (int i = 0; i < n; i++) // shared
        for (int k = 0; k < count; k++)
            b[i] += a[i + k];
}

static void limit(int n) {
    double most = 3.14159 / 2;
    float least = 0.1;
    for (int i = 0; i < n; i++) // shared
        b[i] += sin(a[i] > most ? most : a[i]) + cos(least * a[i]);
}

__attribute__((noipa)) static void scale(int n, int count) {
    for (int i = 0; i < n; i++) // shared
        for (int k = 0; k < count; k++)
            b[i] *= count - 2;
}

static void widen(int *count) { *count += 2; }

static void show(void) {
    double sum = 0;
    for (int i = 0; i < N; i++)
        sum = sum / 2 + b[i];
    printf("%a\n", sum);
}

int main(int argc, char **argv) {
    int count = 3;
    for (int i = 0; i < N + 40; i++)
        a[i] = i * 7 % 11 / 3.0;
    smooth(N - argc, 3), show();
    fesetround(FE_UPWARD), smooth(N - argc, 3), fesetround(FE_TONEAREST), show();
    sum_up(N - argc, count), show();
    widen(&count), sum_up(N - argc, count), show();
    sscanf("4", "%d", &count), sum_up(N - argc, count), show();
    limit(N - argc), show();
    b[5] = NAN, scale(N - argc, 1), printf("%f\n", b[5]);
}
