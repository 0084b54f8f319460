// expect: parallel
// Each point is added to its nearest centre. The distance is `inline`, but its prototype makes it an external definition.
#include <stdio.h>

enum { POINTS = 4000, CENTRES = 24, AXES = 10 };

float distance(const float *, const float *, int);

inline float distance(const float *a, const float *b, int axes) {
    float sum = 0;
    for (int k = 0; k < axes; k++) sum += (a[k] - b[k]) * (a[k] - b[k]);
    return sum;
}

static float points[POINTS][AXES], sums[CENTRES][AXES];
static int members[CENTRES];

int main(void) {
    unsigned state = 1;
    for (int k = 0; k < POINTS * AXES; k++) points[k / AXES][k % AXES] = ((state = state * 69069 + 1) >> 8) * 1e-5f;
    for (int k = 0; k < POINTS; k++) { // shared
        int nearest = 0;
        float least = 1e30f;
        for (int c = 0; c < CENTRES; c++) {
            float own = distance(points[k], points[c], AXES);
            if (own < least) least = own, nearest = c;
        }
        members[nearest]++;
        for (int axis = 0; axis < AXES; axis++) sums[nearest][axis] += points[k][axis];
    }
    for (int c = 0; c < CENTRES; c++) printf("%d %a %a\n", members[c], sums[c][0], sums[c][AXES - 1]);
}
