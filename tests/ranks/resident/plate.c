#include "plate.h"

#include <stdlib.h>

plate new_plate(int n) { return (plate){n, calloc((size_t)(n + 2) * (n + 2), sizeof(double))}; }

void fill(plate *p) {
    for (int i = 1; i <= p->n; i++)
        for (int j = 1; j <= p->n; j++)
            AT(p, i, j) = (i * 7 + j * 13) % 29 + 1.0 / (i + j);
}

void step(plate *next, plate *now) {
    int n = now->n;
    for (int i = 1; i <= n; i++)
        AT(now, i, 0) = AT(now, i, n), AT(now, i, n + 1) = AT(now, i, 1);
    for (int j = 1; j <= n; j++)
        AT(now, n + 1, j) = AT(now, n, j);
    for (int i = 1; i <= n; i++)
        for (int j = 1; j <= n; j++)
            AT(next, i, j) = 0.2 * (AT(now, i, j) + AT(now, i - 1, j) + AT(now, i + 1, j) + AT(now, i, j - 1) + AT(now, i, j + 1));
    plate old = *now;
    *now = *next, *next = old;
}

double total(const plate *p) {
    double sum = 0;
    for (int i = p->n; i > 0; i--)
        for (int j = 1; j <= p->n; j++)
            sum += AT(p, i, j);
    return sum;
}

double hottest(const plate *p) {
    double most = 0;
    for (int i = 1; i <= p->n; i++)
        for (int j = 1; j <= p->n; j++)
            if (AT(p, i, j) > most)
                most = AT(p, i, j);
    return most;
}
