/* Arrays in all their forms: of variable length, behind pointers, within structs, and local to the region. */
#include <stdio.h>

struct cell { char tag; float mass; double pos[2]; struct { int hits; } count; };
struct mesh { int n; double fixed[4]; double *data; double **rows; struct mesh *next; struct cell *cells; };
static double store[6][5], pool[30];
static struct cell cells[6];

static void lengths(int n, int m, double a[n][m], double (*b)[n][m], void *raw) {
    typedef double row[m];
    row *c = a;
    m = 2;
    n--;
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            a[i][j] += (*b)[i + 1][j] + b[0][j][i] + i[c][j + 1];
            *(*(a + i) + j) -= ((double *)raw)[i] + **a;
        }
#pragma endscop
}

static void shadowed(int m, double a[][m]) {
    for (int t = 0; t < 2; t++) {
        int m = t + 1;
#pragma scop
        for (int i = 0; i < 3; i++) {
            a[i][m] += 1;
            for (int m = 0; m < 2; m++) { int i = m + 1; a[i][m] *= 0.5; }
        }
#pragma endscop
    }
}

static void structs(struct mesh *mesh, int count, const double *bias, double *sum) {
#pragma scop
    for (int i = 0; i < count; i++) {
        struct cell *cell = &mesh->cells[i];
        struct cell copy = *cell;
        cell->pos[i & 1] += mesh->data[i] + mesh->fixed[i % 4] + mesh->next->n + copy.mass;
        cells[i].count.hits += mesh->cells[i].tag++;
        mesh->rows[i][1] += (*mesh).rows[0][2];
        if (bias) *sum += bias[i];
        if (mesh->next != NULL && !mesh->next->next) cell->mass++;
    }
    for (int i = 0; i < count - 4; i++) {
        pool[i] += mesh[i / 2].data[0]; /* stays */
        cells[i] = cells[i + 1]; /* stays */
    }
#pragma endscop
}

/* `next` is no valid pointer unless `n` says so. */
static void optional(struct mesh *mesh) {
#pragma scop
    if (mesh->n) /* stays */
        for (int i = 0; i < 4; i++) pool[i] += mesh->next->fixed[i];
    for (int i = 0; i < 4; i++)
        pool[i] += mesh->n ? mesh->next->n : 1; /* stays */
#pragma endscop
}

static void locals(int n, double *u, double *v) {
#pragma scop
    for (int i = 0; i < n; i++) {
        static const int offsets[] = {-1, 0, 1};
        const int size = 3;
        double *row = u + i * 5, *walker = &row[1], t[n], big[20] = {1, i}, square[2][2] = {1, 2, i};
        for (int j = 0; j < n; j++) t[j] = big[j] + square[j & 1][1];
        for (int j = 0; j < size; j++) row[j] += t[j] + row[2 + offsets[j]] + *walker++;
        walker -= 2;
        walker[0] += sizeof big / sizeof *big;
    }
    for (int i = 1; i < 3; i++) {
        double varying[i]; /* stays */
        double *row = u + i; /* stays */
        for (int j = 0; j < i; j++) varying[j] = row[j] * 2;
        printf("%a %a\n", *row, varying[0]); /* stays */
    }
    for (int t = 0; t < 3; t++) {
        for (int i = 0; i < n; i++) v[i] += u[i + 1];
        double *old = u;
        u = v;
        v = old;
    }
    double *kept = u + 1; /* stays */
    kept[0] = 3;
#pragma endscop
    printf("%a\n", kept[1]);
}

int main(void) {
    double *rows[6], sum = 0;
    struct mesh last = {7, {0}, 0, 0, 0, 0}, mesh = {6, {1, 2, 3, 4}, pool, rows, &last, cells};
    for (int i = 0; i < 30; i++) pool[i] = store[i / 5][i % 5] = i * 0.37, rows[i / 5] = store[5 - i / 5];
    lengths(6, 5, store, (void *)pool, pool);
    shadowed(5, store);
    structs(NULL, 0, NULL, NULL);
    structs(&mesh, 5, NULL, NULL);
    structs(&mesh, 4, pool, &sum);
    optional(&mesh);
    optional(&(struct mesh){0, {0}, 0, 0, (struct mesh *)8, 0});
    locals(5, pool, &store[0][0]);
    for (int i = 0; i < 30; i++) printf("%a %a\n", pool[i], store[i / 5][i % 5]);
    for (int i = 0; i < 6; i++) printf("%a %a %d %a\n", cells[i].pos[i & 1], cells[i].mass, cells[i].count.hits, sum);
    return 0;
}
