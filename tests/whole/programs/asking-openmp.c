// expect: parallel
// A program that asks OpenMP about itself must not find a team of Stayput's around it.
#include <stdio.h>

extern int omp_get_level(void) __attribute__((weak));
static double a[50000];

int main(void) {
    for (int step = 0; step < 3; step++) {
        for (int i = 0; i < 50000; i++) a[i] = a[i] / 3 + i; // shared
        printf("%d %a\n", omp_get_level ? omp_get_level() : 0, a[49999]);
    }
}
