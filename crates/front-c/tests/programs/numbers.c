/* Every arithmetic type, its literals and conversions, and side effects within expressions. */
#include <complex.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

typedef enum { LOW = -2, HIGH = 5 } level;
struct pair { char tag; double value; };
static const double third = 1.0 / 3;
#define PASTE(a, b) a##b
#define LARGER(a, b) __extension__({ __typeof__(a) a_ = (a); __typeof__(b) b_ = (b); a_ > b_ ? a_ : b_; })

static long whole[40];
static long double real[24];
static double complex both[12];

static void mix(int n, float x, double y, unsigned char byte, char small, bool flag, level rank, unsigned u) {
    int k = 0, a, b;
    short narrow = 32767;
    float complex z = x + 2 * I;
#pragma scop
    whole[k++] = byte += 200;
    whole[k++] = small >> 1;
    whole[k++] = narrow++;
    whole[k++] = narrow;
    whole[k++] = flag--;
    whole[k++] = --flag;
    whole[k++] = flag |= 2;
    whole[k++] = rank * HIGH + LOW;
    whole[k++] = u - 10 > 5;
    whole[k++] = u /= -2;
    whole[k++] = -7 / 2 + -7 % 3 + n % -4 + (1u << 31) + (1 << 4);
    whole[k++] = (long)(ULLONG_MAX / 3) + INT_MIN + '\377' + 'a' + L'b';
    whole[k++] = sizeof(struct pair) + offsetof(struct pair, value) + _Alignof(double) + sizeof "four" + __LINE__;
    whole[k++] = a = b = (int)(y * 3.9);
    whole[k++] = a *= 1.5;
    whole[k++] = (a++, b += a, a + b);
    whole[k++] = n > 2 && a++ > 0;
    whole[k++] = n > 2 || b--;
    whole[k++] = n & 1 ? a-- : ++b;
    whole[k++] = a * 100 + b + !y + !!x + ~byte + -byte + +small + (bool)0.25;
    whole[k++] = isnan(y / y) + 2 * !!isinf(1 / y) + 4 * isfinite(x) + 8 * isless(x, y) + 16 * isunordered(x, NAN);
    whole[k++] = (signbit(-y) ? 1 : 2) + abs(-n) + labs(-9L) + lround(x) + (z == x) + !z;
    whole[k++] = LARGER(n, LARGER(a++, 3));
    byte <<= 3, whole[k] = byte, k += 1;
    n > 3 ? a++ : b++;
    (void)n;
    whole[k] = __builtin_expect(a > b, 0) + a - b;
    k = 0;
    real[k++] = 0.1f + 0.1 + 0.1L;
    real[k++] = PASTE(1.000000000000000001, L) * LDBL_EPSILON + 0x1.8p-70L;
    real[k++] = FLT_MIN * x + DBL_MIN + 1e-320 + 16777217.0f;
    real[k++] = x *= third;
    real[k++] = x / 3 + n / 2 + (float)y;
    real[k++] = y ? HUGE_VAL : -INFINITY;
    real[k++] = sqrtf(fabsf(x)) + pow(y + 2, x) + fmal(x, y, 1) + ldexp(x, n) + M_PI;
    real[k++] = __real__ z - __imag__ z + cabsf(z) + (double)z;
    k = 0;
    both[k++] = z * y + 2 * z - n;
    both[k++] = z /= 3;
    both[k++] = z *= -0.0;
    both[k++] = -0.0 + ~z + conj(z);
    both[k++] = 1 / (x + I * y);
    k++;
#ifdef CMPLX
    both[k - 1] = CMPLX(-y, INFINITY) * 2;
#endif
    both[k++] = n > 3 ? z : 1;
#pragma endscop
    for (k = 0; k < 28; k++) printf("%ld ", whole[k]);
    for (k = 0; k < 8; k++) printf("%La ", real[k]);
    for (k = 0; k < 7; k++) printf("%a %a\n", creal(both[k]), cimag(both[k]));
}

int main(void) {
    mix(5, 1.3f, 2.7, 100, -5, false, HIGH, 3);
    mix(2, -0.7f, 0.0, 255, 77, true, LOW, 4000000000u);
    return 0;
}
