#include "sums/digests.h"

#include "include/stayput.h"

sp_digest sp_join_digests(const sp_digest *a, const sp_digest *b) {
    if (a->binade != b->binade || a->low <= -STAYPUT_FAR || b->low <= -STAYPUT_FAR || a->high >= STAYPUT_FAR)
        return sp_no_digest;
    long least = stayput_min(a->step[0], a->step[1]), greatest = stayput_max(a->step[0], a->step[1]);
    return (sp_digest){a->binade,
                       {a->step[0] + b->step[a->step[0] & 1], a->step[1] + b->step[(a->step[1] + 1) & 1]},
                       stayput_min(a->low, b->low ? stayput_min(least + b->low, -1) : 0),
                       stayput_max(a->high, greatest + b->high)};
}
