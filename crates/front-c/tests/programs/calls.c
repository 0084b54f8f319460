/* Calls that are inlined, and calls that cannot be. */
#include <stdio.h>
#include <tgmath.h>

typedef struct { double x, y; } point;
typedef struct { int rows, cols; double *data; } matrix;
static double grid[4][6], line[24], scale = 1.5;
static unsigned seed = 1;
static int width = 3;

static int sign(double x) { if (x < 0) return -1; else if (x > 0) { return 1; } return 0; }
static int quotient(int a, int b) { if (!b) return 0; int q = a / b; return q + 1; }
static double sum(const double *v, int n) { double s = 0; while (n--) s += *v++; return s; }
static void swap(double *a, double *b) { double t = *a; *a = *b; *b = t; }
static void fill(int n, int m, double a[n][m], double v) {
    if (n <= 0) return;
    for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) a[i][j] += v * i + j;
}
static void flat(double *a, int n) { for (int i = 0; i < n; i++) a[i] *= scale; }
static unsigned draw(void) { return seed = seed * 1103515245u + 12345u; }
static void split(double x, int *whole, double *rest) { *whole = (int)x; *rest = x - *whole; }
static point add(point a, point b) { point c = {a.x + b.x, a.y + b.y}; return c; }
static point turned(point p) { p.x = -p.x; return (point){p.y, p.x}; }
static double *at(matrix *m, int i, int j) { return &m->data[i * m->cols + j]; }
static double corner(matrix m) { return m.data[m.rows * m.cols - 1]; }
static double weight(int k) { static const double table[2][3] = {{1, 2}, {4, 5, 6}}; return table[k & 1][k % 3]; }
static double scratch(int n) { double t[n + 1]; for (int i = 0; i <= n; i++) t[i] = i * i; return t[n / 2]; }
static float old_style(x, c) float x; char c; { return x + c; }
static int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
static int counter(void) { static int count; return ++count; }
static int find(const double *v, int n) { for (int i = 0; i < n; i++) if (v[i] > 9) return i; return -1; }
static int find_pair(int sum) {
    for (int i = 0; i < 4; i++) {
        for (int j = 0; j < 4; j++) do { if (i * j + j == sum - 1) return 4 * i + j; } while (0);
        if (find(line, i) > 1) return 50;
    }
    return -1;
}
static double scaled(double x) { return x * scale; }
static double later(int k);
static double (*indirect)(double) = scaled;

static void run(int n, matrix m) {
    int whole;
    double rest, total = 0;
    point p = {1, 2}, path[3];
#pragma scop
    fill(4, 6, grid, 0.5);
    fill(n, width, (double (*)[width])line, total + 1);
    fill(2, 6, grid + 1, sign(-n));
    flat(&grid[0][0], 24);
    flat(grid[2], 6);
    flat(line + n, 4);
    for (int i = 0; i < 4; i++) {
        swap(&grid[i][0], &line[i]);
        total += sum(grid[i] + 1, 3) + quotient(n, i) + weight(i) + scratch(n);
        total += i && sum(line, i) > 3 ? sum(line, n) : sqrt((float)i);
        line[i] = draw() % 7;
        split(total, &whole, &rest);
        p = add(p, turned(p));
        path[i % 3] = add(p, (point){rest, whole});
        *at(&m, i, 1) += path[i % 3].y + old_style(0.1, 300);
    }
    total += scaled(sign(sign(total) - 2));
    line[5] = draw() % 7 + draw() % 5; /* stays */
    line[6] = seed % 3 + draw() % 5; /* stays */
    total += factorial(n); /* stays */
    total += counter(); /* stays */
    total += find(line, 9) + 10 * find(line + 20, 2) + 100 * find_pair(n) + find_pair(99);
    total += indirect(2); /* stays */
    total += later(1);
    fill(2, whole & 3, (void *)line, 1); /* stays */
#pragma endscop
    printf("%a %a %a\n", total, p.x, path[1].y);
}

static void hidden(matrix m) {
    double scale = 7;
#pragma scop
    line[0] = scaled(scale); /* stays */
    line[1] = corner(m) * scale;
#pragma endscop
}

static const double defined_later[] = {0.25, 0.75};
static double later(int k) { return defined_later[k]; }

int main(void) {
    double data[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    scale += 0.25;
    run(5, (matrix){4, 2, data});
    hidden((matrix){4, 2, data});
    for (int i = 0; i < 24; i++) printf("%a %a %a\n", grid[i / 6][i % 6], line[i], data[i % 8]);
    return 0;
}
