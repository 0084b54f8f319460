// expect: parallel
// Sums and selections whose targets or operands are not what they seem, and targets that overlap other memory.
#include <complex.h>
#include <math.h>
#include <stdio.h>

enum { N = 6000 };
double a[N], out[N], total, bins[101];
int keys[N];

#define WORK(i) (out[i] = sqrt(a[i] + 2) / (a[i] + 3) + sqrt(a[i] + 5))
#define SHOW(x) printf("%s %s %a\n", __func__, #x, (double)(x))

static void converted_key(int n) {
    unsigned most = 0;
    int at = -1;
    for (int i = 0; i < n; i++) { // shared
        WORK(i);
        if (keys[i] > most) most = keys[i], at = i;
    }
    SHOW(most), SHOW(at);
}

static void integers_into_complex(int n) {
    double complex z = CMPLX(0, -0.0);
    for (int i = 0; i < n; i++) WORK(i), z += keys[i];
    SHOW(creal(z)), SHOW(cimag(z));
}

static void parts_of_variables(int n) {
    static union { double whole; float complex halves; } both;
    double one[1] = {0}, greatest[1] = {0};
    int count[1] = {0};
    for (int i = 0; i < n; i++) one[0] += WORK(i); // shared
    for (int i = 0; i < n; i++) both.whole += WORK(i), both.halves += a[i];
    for (int i = 0; i < n; i++) count[0] += WORK(i) > 3;
    for (int i = 0; i < n; i++)
        if (a[i] > greatest[0]) greatest[0] = a[i];
    SHOW(one[0]), SHOW(both.whole), SHOW(count[0]), SHOW(greatest[0]);
}

static void in_registers(int n) {
    register float mixed = 0;
    register double plain = 0;
    for (int i = 0; i < n; i++) mixed += WORK(i), mixed += 1.f, plain -= a[i]; // shared
    SHOW(mixed), SHOW(plain);
}

static void add_if(int i) { keys[i] > 0 && (bins[keys[i]] += cbrt(WORK(i))); }

static void as_operands(int n) {
    double s = 0, t = 0;
    for (int i = 0; i < n; i++) { // shared
        WORK(i);
        keys[i] > 0 && (s += a[i]);
        keys[i] > 3 ? t += a[i] : 0;
        keys[i] || (t++, s--);
    }
    for (int i = 0; i < n; i++) add_if(i); // shared
    SHOW(s), SHOW(t), SHOW(bins[7]);
}

static void overlapping(int n, double *p) {
    int at = 0;
    for (int i = 0; i < n; i++) total += WORK(i), *p += a[i];
    for (int i = 0; i < n; i++) *p += WORK(i), bins[keys[i] + 50] += a[i];
    SHOW(total), SHOW(*p), SHOW(bins[5]);
    total = 0;
    for (int i = 0; i < n; i++)
        if (a[i] - *p > total) total = a[i] - *p, at = i;
    SHOW(total), SHOW(at);
}

static void uneven_passes(int n, int fewer, int more) {
    double s = 0;
    for (int i = 0; i < n; i++) { // shared
        for (int j = 0; j < fewer; j++) s += a[i] * j;
        for (int j = 0; j < more; j++) s += a[j] * a[i];
    }
    SHOW(s);
}

int main(int argc, char **argv) {
    int n = N - 1 + argc;
    for (int i = 0; i < N; i++) a[i] = i * 7919 % 10007 / 977., keys[i] = i * 31 % 101 - 50;
    converted_key(n), integers_into_complex(n), parts_of_variables(n), in_registers(n), as_operands(n);
    uneven_passes(n, -30 * argc, 31 * argc);
    overlapping(n, &total), overlapping(n, bins + 5), overlapping(n, out + 700), overlapping(n, a + 500);
}
