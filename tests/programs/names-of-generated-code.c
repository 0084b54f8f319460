/* expect: threads in every region. The program's variables are called like those of generated code and of its macros. */
#include <math.h>
#include <stdio.h>

enum { N = 53 };
static double from[N][N], to[N][N], I[N][N], rows[N][N], sums[N][N];

static void sweep(int last, int lanes, double t1, double same, double stretch) {
#pragma scop
    for (int lo0 = 0; lo0 < last; lo0++)
        for (int lane = 0; lane < lanes; lane++) {
            double at1 = from[lo0][lane == 0 ? lanes - 1 : lane - 1], v_mask = I[lo0][lane];
            if (at1 > same)
                to[lo0][lane] = sqrt(at1) * t1 + v_mask;
            else {
                double at1 = v_mask * stretch;
                to[lo0][lane] = fmax(at1, same);
            }
        }
#pragma endscop
}

static void multiply(int height, int width, int terms, double step) {
#pragma scop
    for (int row = 0; row < height; row++)
        for (int vector = 0; vector < width; vector++)
            for (int nth = 0; nth < terms; nth++)
                sums[row][vector] += step * rows[row][nth] * to[nth][vector];
#pragma endscop
}

int main(void) {
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            from[i][j] = (i * 7 + j * 13) % 29 / 7.0, I[i][j] = (i - j) / 3.0, rows[i][j] = (i * j) % 11 / 9.0;
    sweep(N - 1, N - 2, 0.3, 1.5, 0.7);
    multiply(N - 3, N - 2, N - 1, 1.1);
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            printf("%a %a\n", to[i][j], sums[i][j]);
}
