int printf(const char *, ...);
void exit(int), *malloc(unsigned long), free(void *), tick(void);
double exp(double), unseen(double);
__attribute__((weak)) double replaceable(double x) { return x; }

static double table[100], a[100000];
static int timing;

static double twice(double x) { return 2 * x; }
static double deeper(double x) { return x < 1 ? x : deeper(x / 2); }

static double look_up(double x) {
    if (x < 0) {
        printf("%g is negative\n", x);
        exit(1);
    }
    for (int k = 0; k < 100; k++)
        if (x < table[k])
            return k;
    return 100;
}

static double with_own_memory(double x) {
    double *own = malloc(80);
    own[3] = x;
    x = own[3];
    free(own);
    return x;
}

static void run(int n, double (*f)(double)) {
    for (int i = 0; i < n; i++) // shared
        a[i] = look_up(a[i]) + f(a[i]) + with_own_memory(a[i]);
    for (int i = 0; i < n; i++) { // shared
        if (timing)
            tick();
        a[i] = exp(a[i]);
    }
    for (int i = 0; i < n; i++) // it calls `unseen`, whose effects are not known
        a[i] = unseen(a[i]);
    for (int i = 0; i < n; i++) // it calls `replaceable`, whose effects are not known
        a[i] = replaceable(a[i]);
    for (int i = 0; i < n; i++) // it calls `deeper`, which is recursive
        a[i] = deeper(a[i]);
    for (int i = 0; i < n; i++) // it prints
        printf("%g\n", a[i]++);
    for (int i = 0; i < 100; i++) // small
        table[i] = i;
}

static void mirror(int n, int depth, double *grid) {
    for (int i = 0; i < n; i++) // small
        for (int k = 0; k < depth; k++) // small
            grid[(depth - 1 - k) * n + i] = grid[(depth + k) * n + i];
}

static void clear(int n, int fields, double *records) {
    for (int i = 0; i < n; i++) // shared
        for (int k = 0; k < fields; k++)
            records[i * fields + k] = 0;
}

int main(int argc, char **argv) {
    timing = argc > 2;
    for (int step = 0; step < 100; step++)
        run(argc, twice), mirror(argc, 1, a), mirror(argc, 2, a), clear(argc, 2, a), clear(argc, 3, a);
}
