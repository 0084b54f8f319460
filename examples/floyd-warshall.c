// expect: parallel
/* Shortest distances between all pairs of vertices of a directed graph with positive
 * integer edge lengths, by the Floyd-Warshall algorithm.
 * Arguments: n */
#include "common.h"

enum { UNREACHABLE = 1000000000 }; /* twice this still fits in an int */

static void floyd_warshall(int n, int dist[n][n]) {
#pragma scop
    for (int k = 0; k < n; k++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) {
                int detour = dist[i][k] + dist[k][j];
                if (detour < dist[i][j])
                    dist[i][j] = detour;
            }
#pragma endscop
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 45;
    assert(n > 0);
    int (*dist)[n] = zeros(sizeof(int[n][n]));
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) /* one edge in eight is present */
            dist[i][j] = uniform() < 0.125 ? 1 + (int)(9999 * uniform()) : UNREACHABLE;
        dist[i][i] = 0;
    }

    double start = now();
    floyd_warshall(n, dist);
    fprintf(stderr, "seconds %.6f\n", now() - start);

    report("dist", dist, sizeof(int[n][n]));
    free(dist);
    return 0;
}
