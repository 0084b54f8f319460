// expect: same
// The list lies in a block that libgfortran has made, whose length no wrapper of malloc has seen.
#include <stdio.h>

void rows(long *list, int n, int m) {
    static long totals[20];
    for (int i = 0; i < n; i++) {
        int count = 0;
        for (int k = 0; k < m; k++)
            if ((k * 7 + i) % 11) list[count++] = k + i;
        for (int k = 0; k < count; k++) totals[i] += list[k] * k;
    }
    printf("%ld\n", totals[0] + totals[n - 1]);
}
