/* Sizes as people write them. */
#include "core/settings.c"

#include <assert.h>
#include <stdlib.h>

static void test_settings(void) {
    const struct {
        const char *text;
        long bytes;
    } sizes[] = {{"", 0},          {"65536", 65536},    {"4G", 4L << 30}, {"1.5 GiB", 3L << 29}, {"512mb", 512L << 20},
                 {"2T", 2L << 40}, {" 65_536 ", 65536}, {"2KIB", 2048},   {"1e6", 1000000}};
    for (size_t k = 0; k < sizeof sizes / sizeof *sizes; k++) {
        setenv("SIZE", sizes[k].text, 1);
        assert(sp_bytes("SIZE") == sizes[k].bytes);
    }
}
