// expect: parallel
// A few iterations have far more terms than any estimate, beside sums whose number of terms is known.
#include <math.h>
#include <stdio.h>

enum { N = 4000 };
double a[N], bins[16];
int lengths[N];

static void beside_a_sum(int n) {
    double regular = 0, bursts = 0;
    for (int i = 0; i < n; i++) { // shared
        regular += sqrt(a[i]);
        for (int j = lengths[i]; j > 1; j = j * 0.99999) bursts += a[i] / j;
    }
    printf("%a %a\n", regular, bursts);
}

static void beside_a_log(int n) {
    double regular = 0, most = 0;
    int at = 0;
    for (int i = 0; i < n; i++) { // shared
        regular -= sqrt(a[i]);
        for (int j = lengths[i]; j > 1; j = j * 0.99999) {
            double x = sqrt(a[i] + j % 1000) / (j % 7 + 1);
            bins[j % 16] += x;
            if (x > most) most = x, at = i;
        }
    }
    printf("%a %a %a %d\n", regular, bins[3], most, at);
}

int main(int argc, char **argv) {
    for (int i = 0; i < N; i++) a[i] = i * 7919 % 10007 / 977., lengths[i] = i % 901 == 900 ? 300000 : 3;
    for (int round = 0; round < 3; round++) beside_a_sum(N - argc), beside_a_log(N - argc);
}
