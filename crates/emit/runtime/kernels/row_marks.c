/* The rows that an inspection has marked. */
#include "include/irregular.h"

#include <stdlib.h>
#include <string.h>

STAYPUT_API int stayput_widen(stayput_marks *marks, long first, long last) {
    long old_first = marks->count ? marks->first : first, end = old_first + marks->count;
    if (first >= old_first && last < end)
        return 1;
    first = first < old_first ? first - marks->count : old_first;
    end = last >= end ? last + 1 + marks->count : end;
    _Bool *rows = marks->is_short ? NULL : calloc((size_t)(end - first), sizeof *rows);
    if ((marks->is_short = !rows))
        return 0;
    if (marks->count)
        memcpy(rows + (old_first - first), marks->rows, (size_t)marks->count * sizeof *rows);
    free(marks->rows);
    marks->rows = rows, marks->first = first, marks->count = end - first;
    return 1;
}
