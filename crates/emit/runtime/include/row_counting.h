/* Counts the elements of a union of convex parts without visiting every row.
 *
 * If a convex part has the same interval in two neighbouring rows and in a later one, it has it in all between. So
 * steps double while the rows look alike, and never pass a row in which a part begins or ends. */
#ifndef STAYPUT_ROW_COUNTING_H
#define STAYPUT_ROW_COUNTING_H

#include "include/stayput.h"

typedef struct {
    long row, step; /* the next row to look at, and how far it lies beyond the last that was counted */
    unsigned long look;
} stayput_leap;

/* Gives the number of rows that this one stands for, and moves on. `spans` has the first and last row of each part. */
static inline long stayput_weigh(stayput_leap *leap, long (*intervals)[2], long (*spans)[2], int parts) {
    unsigned long look = 0;
    for (int k = 0; k < parts; k++)
        for (int end = 0; end < 2; end++)
            look = (look + (intervals[k][0] <= intervals[k][1] ? 2 * (unsigned long)intervals[k][end] + 1 : 0)) *
                   0x9e3779b97f4a7c15u;
    if (leap->step > 1 && look != leap->look) {
        leap->row -= leap->step - 1;
        leap->step = 1;
        return 0;
    }
    long rows = stayput_max(leap->step, 1), step = leap->step && look == leap->look ? 2 * leap->step : 1;
    for (int k = 0; k < parts; k++)
        if (leap->row <= spans[k][1])
            step = stayput_min(step, (leap->row < spans[k][0] ? spans[k][0] - 1 : spans[k][1]) - leap->row);
    leap->step = stayput_max(step, 1);
    leap->row += leap->step;
    leap->look = look;
    return rows;
}

#endif
