// expect: same
// `%m` prints the errno of the program's own thread.
#include <stdio.h>

static double cells[200000];

int main(void) {
    if (!fopen("/no/such/file", "r"))
        for (int i = 0; i < 200000; i++) {
            cells[i] = 1 / (1.0 + i) + 1 / (3.0 + i);
            if (cells[i] < 1 && i % 70000 == 69999)
                printf("%d: %-30m\n", i);
        }
    return cells[1] < 0;
}
