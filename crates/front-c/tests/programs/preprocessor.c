/* Macros, conditionals and pragmas in and around the statements that are replaced. */
#include <stdio.h>

static long a[8][8], b[8];
static struct { int nx; } grid = {8};
#define nx grid.nx
#define EACH(i) for (int i = 0; i < nx; i++)
#define BOTH EACH(i) EACH(j)
#define SAME(x) x
#define ALIAS SAME
#define TWO(x) b[0] += x; b[1] += x
#define ENDED(x) b[2] += x;
#define BLOCK(x) { b[3] += x; }
#define OTHERWISE else b[4]++
#define IF if (
#define THEN ) {
#define FI }
#define NOTHING
#define UNROLLED _Pragma("GCC unroll 2")
#define HERE(x) (x + __LINE__)

int main(void) {
    int n = 3;
#pragma scop
    BOTH a[i][j] = i * SAME(j);
    EACH(i) b[i] = ALIAS(i);
    SAME(b[5] += 2); SAME(b[6]++;) SAME(b[6]) *= 2;
    TWO(1);
    ENDED(2) ENDED(3);
    EACH(i) ENDED(i)
    if (n) BLOCK(4) else ENDED(5)
    if (n > 5) TWO(7);
    if (n > 5) b[4]--; OTHERWISE;
    IF n THEN EACH(i) b[i]++; FI
    NOTHING b[7]++; NOTHING
    b[7]++ NOTHING; /* stays */
    BOTH { /* stays */
        if (i + j == 14)
            puts("last"); /* stays */
        EACH(k) a[i][j] += k;
    }
#ifdef __clang__
    b[0] += 100;
#elif __GNUC__ >= 5
    b[0] += 200 + __GNUC__;
#endif
    for (int t = 0; t < 2; t++)
#pragma GCC unroll 4
        for (int i = 0; i < 8; i++)
#if 0
#pragma endscop
            b[i] = 0;
#else
#define STEP 3
            b[i] += STEP;
#endif
    UNROLLED
    EACH(i) b[i] += __LINE__ + STEP; // a comment \
    that goes on
    b[1] += HERE(1 /* stays */
    );
#line 500 "elsewhere.c"
    EACH(i) b[i] += __LINE__;
#pragma endscop
    for (int t = 0; t < 2; t++)
        _Pragma("scop") EACH(i) a[t][i]++; _Pragma("endscop")
    switch (n) {
    case 3:
#  pragma scop /* with a comment */
        b[0]++;
        EACH(i) b[i] *= 3;
#  pragma \
    endscop
    }
    printf("%s %d %s\n", __FILE__, __LINE__, __func__);
    BOTH printf("%ld %ld\n", a[i][j], b[j]);
    return 0;
}
