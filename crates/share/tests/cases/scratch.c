void *malloc(unsigned long);
static double line[1000], kept[1000], grid[1000][1000];

static void fill(int n, int y) {
    for (int x = 0; x < n; x++) // inside
        kept[x] = grid[y][x];
}

static double smooth(int n, double *work) {
    double t = 0, sum = 0, largest = 0;
    int count = 0, any = 0;
    for (int y = 0; y < n; y++) { // shared, copies line
        for (int x = 0; x < n; x++)
            line[x] = grid[y][x];
        for (int x = 1; x < n; x++)
            grid[y][x] = line[x - 1];
    }
    for (int y = 0; y < n; y++) { // shared, copies kept
        fill(n, y);
        grid[y][0] = kept[n - 1];
    }
    for (int y = 0; y < n; y++) { // shared, copies work
        for (int x = 0; x < n; x++)
            work[x] = grid[y][x];
        grid[y][0] = work[n / 2];
    }
    for (int y = 0; y < n; y++) { // `t` may carry a value from one iteration to the next
        if (grid[y][0] > 0)
            t = grid[y][1];
        grid[y][2] = t;
    }
    for (int y = 0; y < n; y++) // `t` may be read after the loop, and not each iteration sets it
        if (grid[y][0] > 0)
            t = grid[y][1], grid[y][2] = t;
    for (int y = 0; y < n; y++) // shared, reduces sum
        sum += grid[y][0];
    for (int y = 0; y < n; y++) // `sum` may carry a value from one iteration to the next
        sum = sum / 2 + grid[y][0];
    for (int y = 0; y < n; y++) { // shared, reduces largest count any
        if (grid[y][0] > largest)
            largest = grid[y][0];
        count += grid[y][1] > 0;
        if (grid[y][2] > 0)
            any = 1;
    }
    double *end = work + n;
    for (int y = 0; y < n; y++) { // it keeps the address of memory that each thread would have its own of
        work[0] = grid[y][0];
        grid[y][1] = work[0] + (work < end);
    }
    return t + sum + largest + count + any;
}

int main(int argc, char **argv) {
    double *work = malloc(8000), sum = 0;
    for (int step = 0; step < 100; step++)
        sum += smooth(argc, work);
    return sum > 0;
}
