/* expect: parallel in every region. Time loops that copy and clear their grids with the library's functions. */
#include "common.h"

#define N 45
#define M 38
static double u[N][M], v[N][M];

#define FLAT_SWEEP \
  for (int i = 1; i < n - 1; i++) \
    for (int j = 1; j < m - 1; j++) \
      b[i * m + j] = 0.2 * (a[i * m + j - 1] + a[i * m + j + 1] + a[(i - 1) * m + j] + a[(i + 1) * m + j])
#define SWEEP(a, b) \
  for (int i = 1; i < n - 1; i++) \
    for (int j = 1; j < m - 1; j++) b[i][j] = 0.2 * (a[i][j - 1] + a[i][j + 1] + a[i - 1][j] + a[i + 1][j])

static void whole(int n, int m) {
#pragma scop
  for (int t = 0; t < 3; t++) {
    SWEEP(u, v);
    memcpy(u[0], u[n - 2], sizeof u[0]);
    memcpy(&u[1][0], &v[1][0], sizeof(double) * M * (n - 2));
  }
  memcpy(v, u, sizeof u);
#pragma endscop
}

static void flat(int n, int m, double *a, double *b) {
  const size_t bytes = (size_t)n * m * sizeof(double);
#pragma scop
  for (int t = 0; t < 3; t++) {
    memset(b, 0, bytes);
    FLAT_SWEEP;
    for (int i = 1; i < n - 1; i++) memcpy(a + i * m + 1, &b[i * m + 1], (m - 2) * sizeof *a);
  }
#pragma endscop
}

static void counted(int n, int m, int cells, double *a, double *b) {
#pragma scop
  for (int t = 0; t < 3; t++) {
    FLAT_SWEEP;
    memcpy(a, b, cells * sizeof *a);
  }
#pragma endscop
}

static void variable(int n, int m, double (*a)[m], double (*b)[m]) {
#pragma scop
  for (int t = 0; t < 3; t++) {
    SWEEP(a, b);
    memcpy(a, b, n * sizeof *a);
  }
#pragma endscop
}

static void tables(int n, int m, double **a, double **b) {
#pragma scop
  for (int t = 0; t < 3; t++) {
    SWEEP(a, b);
    for (int i = 0; i < n; i++) memcpy(a[i], b[i], m * sizeof(double));
  }
#pragma endscop
}

/* These stay as written: they cross the rows of a table, copy half an element, or fill with other bytes than zeros. */
static void others(int n, int m, double **a, double **b, size_t bytes) {
#pragma scop
  for (int t = 0; t < 3; t++) {
    SWEEP(a, b);
    memcpy(a[0], b[0], n * m * sizeof(double));
    memcpy(a[2], b[3], bytes);
    memset(a[4], 1, m * sizeof(double));
  }
#pragma endscop
}

static void next(const char *name) {
  show(name, u, sizeof u), show(name, v, sizeof v);
  memcpy(u, drawn(N * M), sizeof u), memcpy(v, drawn(N * M), sizeof v);
}

int main(void) {
  double *a[N], *b[N];
  for (int i = 0; i < N; i++) a[i] = u[i], b[i] = v[i];
  next("start");
  whole(N, M), next("whole");
  flat(N, M, u[0], v[0]), next("flat");
  for (int fewer = 0; fewer < 3; fewer++) counted(N, M, N * M - fewer * M / 2, u[0], v[0]), next("counted");
  variable(N, M, u, v), next("variable");
  tables(N, M, a, b), next("tables");
  others(N, M, a, b, 12), next("others");
  return 0;
}
