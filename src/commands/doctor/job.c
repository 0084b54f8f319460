#include <stddef.h>
#include <stdio.h>

static double a[1000];

int main(void) {
    double sum = 0;
#pragma scop
    for (int i = 0; i < 1000; i++)
        a[i] = 2 * i;
#pragma endscop
    for (size_t i = 0; i < 1000; i++)
        sum += a[i];
    printf("%.0f\n", sum);
    return 0;
}
