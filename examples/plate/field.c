#include "field.h"
#include <stdio.h>
#include <stdlib.h>

#define AT(f, i, j) ((f)->value[(size_t)(i) * ((f)->ny + 2) + (j)])

field *field_new(int nx, int ny) {
    field *f = malloc(sizeof *f);
    if (f)
        *f = (field){nx, ny, calloc((size_t)(nx + 2) * (ny + 2), sizeof(double))};
    if (!f || !f->value) {
        fputs("out of memory\n", stderr);
        exit(1);
    }
    return f;
}

void field_free(field *f) {
    free(f->value);
    free(f);
}

void field_start(field *f) {
    for (int i = 1; i <= f->nx; i++)
        for (int j = 1; j <= f->ny; j++) {
            double x = (i - 0.4 * f->nx) / f->nx, y = (j - 0.55 * f->ny) / f->ny;
            AT(f, i, j) = (x * x + y * y < 0.04 ? 90.0 : 15.0) + 0.01 * ((7 * i + 13 * j) % 17);
        }
}

void field_insulate(field *f) {
    for (int i = 1; i <= f->nx; i++) {
        AT(f, i, 0) = AT(f, i, 1);
        AT(f, i, f->ny + 1) = AT(f, i, f->ny);
    }
    for (int j = 1; j <= f->ny; j++) {
        AT(f, 0, j) = AT(f, 1, j);
        AT(f, f->nx + 1, j) = AT(f, f->nx, j);
    }
}

void field_diffuse(field *next, const field *now, double rate) {
    for (int i = 1; i <= now->nx; i++)
        for (int j = 1; j <= now->ny; j++) {
            double t = AT(now, i, j), k = rate / (1.0 + 0.002 * t);
            AT(next, i, j) = t + k * (AT(now, i - 1, j) + AT(now, i + 1, j) + AT(now, i, j - 1) + AT(now, i, j + 1) - 4 * t);
        }
}

double field_heat(const field *f) {
    double heat = 0;
    for (int i = 1; i <= f->nx; i++)
        for (int j = 1; j <= f->ny; j++)
            heat += AT(f, i, j);
    return heat;
}
