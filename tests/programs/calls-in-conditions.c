/* expect: parallel in every region. Loops that hide in conditions, in declarations, and under heads with side effects. */
#include "common.h"

#define N 42
static double u[N][N], v[N][N];
double tolerance = 1e-2;

static double sweep(int n, double (*a)[N], double (*b)[N]) {
  double most = 0;
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++) {
      b[i][j] = 0.2 * (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]);
      most = fmax(most, fabs(b[i][j] - a[i][j]));
    }
  return most;
}

static _Bool shrink(double (*a)[N], int *count) {
  int large = 0;
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) large += fabs(a[i][j] *= 0.5) > 0.01;
  ++*count;
  return large;
}

static void next(const char *name, int passes) {
  printf("%d ", passes), show(name, u, sizeof u), show(name, v, sizeof v);
  memcpy(u, drawn(N * N), sizeof u), memcpy(v, drawn(N * N), sizeof v);
}

int main(void) {
  int pass = 0;
  double change;
  next("start", pass);
#pragma scop
  while (pass < 9 && sweep(N - pass, u, v) > tolerance) printf("pass %d, line %d\n", pass++, __LINE__);
#pragma endscop
  next("in a condition", pass), pass = 0;
#pragma scop
  while (shrink(u, &pass))
    ;
#pragma endscop
  next("the whole condition", pass);
#pragma scop
  for (pass = 0;; pass++) {
    const double forth = sweep(N, u, v), back = sweep(N, v, u);
    if (forth + back < 1e-2 || pass == 7) break;
  }
#pragma endscop
  next("in a declaration", pass);
#pragma scop
  for (pass = 0, change = 1; change > 1e-2 && pass < 20; pass++, change *= 0.9) {
    if (++pass % 4 == 1) change = sweep(N, u, v);
    else if (sweep(N, v, u) < 1e-3) break;
  }
#pragma endscop
  next("under heads with effects", pass);
  for (int way = 0; way < 3; way++) {
#pragma scop
    switch (way) {
    case 0: pass = 3; /* falls through */
    case 1: change = sweep(N, u, v); break;
    default: change = 0;
    }
    printf("%a\n", change);
    change = sweep(N, v, u);
#pragma endscop
    next("in a case", pass);
  }
  return 0;
}
