// expect: parallel in every region
// Without -fopenmp, directives before, around and within loops and their callees are comments.
#include <stdio.h>

enum { N = 70 };
static double a[N][N], b[N][N], c[N][N];

static double dot(int i, int j) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int k = 0; k < N; k++)
        sum += a[i][k] * b[k][j];
    return sum;
}

int main(void) {
    int i, j;
#pragma omp parallel default(none) shared(a, b) private(i, j)
    {
#pragma scop
#pragma omp for collapse(2)
        for (i = 0; i < N; i++)
            for (j = 0; j < N; j++)
#pragma omp atomic write
                a[i][j] = b[j][i] = (i * 7 + j * 13) % 11 / 3.0;
#pragma omp barrier
#pragma endscop
    }
#pragma scop
#pragma acc parallel loop
    for (i = 0; i < N; i++)
#pragma acc loop
        for (j = 0; j < N; j++)
            c[i][j] = dot(i, j);
#pragma endscop
    printf("%a %a %d %d\n", c[3][5], c[N - 1][N - 2], i, j);
}
