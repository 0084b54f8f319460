/* Loops of every form, and the statements that stay as written with loops inside them. */
#include <stdio.h>

static long a[64], total;
static volatile int alarm_bell;
static _Atomic int ticket;
static union { int whole; float real; } either;
static struct { unsigned low : 3; } bits;

static void loops(int n, int step) {
    int i, j = 0, k;
    register int r;
#pragma scop
    for (i = n; i-- > 0;) a[i] += i;
    for (i = 0, j = n; i < j; i++, j -= 2) a[i] += j;
    for (j = 0, i = j + 1; i < n; j += i, ++i) a[i] += j;
    for (int p = 0, q = p + 3; p < n; q += 2, p = step + p) a[p] += q;
    for (k = 1; k < n; k *= 2) a[k]++;
    for (; k > 0; k -= step) total += k;
    for (k = 0;; k++) if (k * k > n) break;
    for (r = 0; r < n;) a[r++] += k;
    for (unsigned char c = 250; c != 4; c++) total += c;
    for (unsigned u = 9; u < 10; u += -1) total += u;
    for (float x = 0; x < 1; x += 0.25f) total += 8 * x;
    for (;;) { if (++j % 5) continue; break; }
    while (j--) { if (j & 1) continue; total += j; }
    do { for (i = 0; i < n; i++) a[i] ^= j; } while (++j < 3);
    do { total++; if (n > 9) break; total++; } while (0);
    do total *= 3; while (0);
    for (i = 0; i < n; i++)
        if ((k = a[i] % 3) == 1) total += k; else if (k) total--; else ;
    for (unsigned long bit = 1; bit; bit <<= 7) { if (bit == 128) continue; total += bit % 11; }
    for (i = 1, j = 0; i < n; i *= 2, j++) { /* stays */
        if (i == 2) continue; /* stays */
        for (k = 0; k < n; k++) a[k] += i;
    }
    for (double x = 3; x > 1; x /= 2)
        for (k = 0; k < n; k++) a[k] += x;
#pragma endscop
    printf("%d %d %d %ld\n", i, j, k, total);
}

static int jumps(int n) {
    int again = 0, seen = 0;
#pragma scop
    for (int t = 0; t < 4; t++) {
        switch (t) { /* stays */
        case 0: /* stays */
            for (int i = 0; i < n; i++) { if (i == 3) break; a[i] += 2; }
            break; /* stays */
        case 1: continue; /* stays */
        case 2: a[1]++; /* stays */
            __attribute__((fallthrough)); /* stays */
        default: a[t] = -a[t]; /* stays */
            a[0]++;
        }
        long shown = a[t] + 1;
        printf("%ld\n", shown); /* stays */
    }
top: /* stays */
    for (int i = 0; i < n; i++) seen += a[i] & 1;
    if (!again++)
        goto top; /* stays */
    alarm_bell = 1; /* stays */
    ticket++; /* stays */
    either.whole = 3; /* stays */
    bits.low = 9 & n; /* stays */
    __asm__("" : "+r"(seen)); /* stays */
    static int calls; /* stays */
    calls++;
    _Pragma("omp parallel for") /* stays */
    for (int i = 0; i < n; i++) a[i] += calls;
    for (int t = 0; t < 2; t++) { /* stays */
        a[t]++;
        _Pragma("omp barrier")
    }
    if (n > 9)
        return seen; /* stays */
    int late = seen + 1;
#pragma endscop
    return late;
}

int main(void) {
    for (int n = 7; n < 20; n += 6) {
        loops(n, n / 3);
        printf("%d\n", jumps(n));
        for (int i = 0; i < n; i++) printf("%ld ", a[i]);
    }
    return 0;
}
