// expect: same
// Two threads are in a procedure with a bare SAVE at once. It has no locals, so that is no race.
#include <pthread.h>
#include <stdio.h>

extern void blend_(const int *n, double *a, const double *b);

static double a[2][30000], b[30000];

static void *work(void *own) {
    for (int round = 0; round < 3000; round++)
        blend_(&(int){own == a[0] ? 30000 : 17000}, own, b);
    return NULL;
}

int main(void) {
    pthread_t other;
    for (int k = 0; k < 30000; k++) b[k] = k;
    pthread_create(&other, NULL, work, a[1]);
    work(a[0]);
    pthread_join(other, NULL);
    printf("%a %a %a\n", a[0][29999], a[1][16999], a[1][17000]);
}
