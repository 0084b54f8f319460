double sin(double), exp(double);
static double x[9000], mean;
static int starts[900];

static double slow(double v) { return sin(v) * exp(-v * v); }

static void run(int n) {
    for (int i = 0; i < n; i++) // split
        for (int j = 0; j < n; j++) {
            double v = slow(i + j);
            mean = mean / 2 + v;
        }
    for (int i = 0; i < n; i++) // split
        for (int j = starts[i]; j < starts[i + 1]; j++) {
            double v = slow(x[j]);
            mean = mean / 2 + v;
        }
    for (int i = 0; i < n; i++) // `mean` may carry a value from one iteration to the next
        for (int j = 0; j < starts[i]; j++) {
            double v = slow(i + j);
            mean = mean / 2 + v;
        }
    for (int i = 0; i < n; i++) { // `mean` may carry a value from one iteration to the next
        double u = 0;
        while ((u += 1) < x[i]) {
            double v = slow(u);
            mean = mean / 2 + v;
        }
    }
}

int main(int n, char **words) {
    run(n);
    return mean > 0;
}
