// expect: parallel in every region
/* Cases that share, fall through, continue or return, and fields that are named out of order or left out. */
#include "common.h"

typedef struct { double x, y, z; } vector;
enum kind { WALL = -1, FLUID, INLET, OUTLET };

static double limited(int scheme, double r) {
    switch (scheme) {
    case 0: return 0;
    case 1: if (r < 0) return 0; r *= 2; break;
    default: r -= 1;
    case 2: { double t = fabs(r); return (r + t) / (1 + t); }
    }
    return r < 1 ? r : 1;
}

static vector turned(vector a) { return (vector){.y = a.x, .x = -a.y}; }

static void cells(int n, const signed char *kind, double *u, vector *v) {
#pragma scop
    for (int i = 0; i < n; i++) {
        switch (kind[i]) {
        case WALL: continue;
        case INLET: u[i] += 1; /* fall through */
        case OUTLET: case 7: { double old = u[i]; u[i] = old * old; break; }
        case FLUID: u[i] = limited(i % 4, u[i]);
        }
        v[i] = turned(v[i]);
    }
#pragma endscop
}

int main(void) {
    enum { N = 101 };
    signed char kind[N];
    double *u = drawn(N);
    vector *v = drawn(3 * N);
    for (int i = 0; i < N; i++) kind[i] = i % 5 - 1;
    cells(N, kind, u, v), show("u", u, N * sizeof *u), show("v", v, N * sizeof *v);
    free(u), free(v);
}
