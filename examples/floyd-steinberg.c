// expect: parallel
/* Floyd-Steinberg halftoning of a grey image in gather form: each pixel collects the rounding
 * errors of four neighbours already visited. The error array has a margin of zeros.
 * Arguments: height width */
#include "common.h"

static void dither(int height, int width, unsigned char grey[height][width],
                   unsigned char halftone[height][width], float error[height + 1][width + 2]) {
#pragma scop
    for (int i = 0; i < height; i++)
        for (int j = 0; j < width; j++) { /* pixel (i, j) keeps its error at (i + 1, j + 1) */
            float inherited = 7.0f * error[i + 1][j] + error[i][j] + 5.0f * error[i][j + 1]
                            + 3.0f * error[i][j + 2];
            float level = grey[i][j] + inherited / 16.0f;
            halftone[i][j] = level < 127.5f ? 0 : 255;
            error[i + 1][j + 1] = level - halftone[i][j];
        }
#pragma endscop
}

int main(int argc, char **argv) {
    int height = argc > 1 ? atoi(argv[1]) : 47;
    int width = argc > 2 ? atoi(argv[2]) : 61;
    assert(height > 0 && width > 0);
    size_t pixels = (size_t)height * width;
    unsigned char (*grey)[width] = zeros(pixels), (*halftone)[width] = zeros(pixels);
    float (*error)[width + 2] = zeros(sizeof(float[height + 1][width + 2]));
    for (int i = 0; i < height; i++)
        for (int j = 0; j < width; j++) /* a grainy ramp */
            grey[i][j] = 10 + 60 * i / height + 130 * j / width + (int)(45 * uniform());

    double start = now();
    dither(height, width, grey, halftone, error);
    fprintf(stderr, "seconds %.6f\n", now() - start);

    report("halftone", halftone, pixels);
    report("error", error, sizeof(float[height + 1][width + 2]));
    free(grey); free(halftone); free(error);
    return 0;
}
