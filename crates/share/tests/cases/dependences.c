typedef struct { double x, v; } Body;
double sin(double);

void flat(int n, const double *in, double *out) {
    for (int y = 1; y < n - 1; y++) // shared
        for (int x = 1; x < n - 1; x++) // inside
            out[y * n + x] = in[y * n + x - n] + in[y * n + x + 1];
}

void recurrence(int n, double *a) {
    for (int i = 1; i < n; i++) // one iteration may use an element of `a` that another writes
        a[i] = a[i - 1] + 1;
    for (int i = 1; i < n; i += 2) // shared
        a[i] = a[i - 1] + a[i + 1];
}

void fields(int n, Body *all) {
    for (int i = 0; i < n; i++) // shared
        for (int j = 0; j < n; j++)
            all[i].v += all[j].x;
    for (int i = 0; i < n; i++) // one iteration may use an element of `all` that another writes
        for (int j = 0; j < n; j++)
            all[i].x += all[j].x;
}

void sweeps(int n, double u[n][n]) {
    for (int y = 1; y < n; y++) // wavefront
        for (int x = 1; x < n; x++)
            u[y][x] = u[y - 1][x] + u[y][x - 1];
    /* Unseen code may read `errno`. */
    for (int y = 1; y < n; y++) // one iteration may use an element of `u` that another writes
        for (int x = 1; x < n; x++)
            u[y][x] = sin(u[y - 1][x] + u[y][x - 1]);
    for (int y = 1; y < n; y++) // one iteration may use an element of `u` that another writes
        for (int x = 1; x < n - 1; x++) // shared
            u[y][x] = u[y - 1][x + 1];
}

void blocked(int n, int width, double a[n][n]) {
    for (int top = 0; top < n; top += width) // shared
        for (int y = top; y < (top + width < n ? top + width : n); y++)
            for (int x = 0; x < n; x++)
                a[y][x] *= 2;
}

void rows(int n, double **from, double **to) {
    for (int y = 1; y < n - 1; y++) // shared
        for (int x = 0; x < n; x++)
            to[y][x] = from[y - 1][x] + from[y + 1][x];
}

void scatters(int n, const int *place, const double *value, double *out) {
    for (int i = 0; i < n; i++) // shared
        out[place[i]] = value[i];
    for (int i = 0; i < n; i++) // shared, reduces out
        out[place[i]] += value[i];
    for (int i = 0; i < n; i++) // most of its work is its updates of `out`, which keep their order
        out[i * 7 % 100] += value[i];
    for (int i = 0; i < n; i++) // one iteration may use an element of `out` that another writes
        out[place[i]] *= value[i];
    for (int i = 0; i < n; i++) // `value` may point into `out`, and no test on entry can tell
        out[i] = value[(int)out[i]];
}

int search(int n, double *a) {
    for (int i = 0; i < n; i++) // it may end early
        if (a[i]++ < 0)
            return i;
    return -1;
}
