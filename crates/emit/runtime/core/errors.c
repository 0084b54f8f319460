#include "core/errors.h"

#include "core/context.h"
#include "core/environment.h"
#include "include/stayput.h"

#include <errno.h>
#include <string.h>

void sp_keep_later(sp_error *kept, int number, int length, const long *position) {
    int k = 0;
    length = (int)stayput_min(length, SP_LONGEST_POSITION);
    while (kept->number && k < length && k < kept->length && position[k] == kept->position[k])
        k++;
    if (!number || (kept->number && k < kept->length && (k == length || position[k] < kept->position[k])))
        return;
    kept->number = number, kept->length = length;
    for (; k < length; k++)
        kept->position[k] = position[k];
}

void sp_merge_error(sp_error *kept, sp_error *other) {
    sp_keep_later(kept, other->number, other->length, other->position);
    other->number = 0;
}

/* Any other errno than these two is from a library that the runtime has called. */
STAYPUT_API void stayput_note_errno(int length, const long *position) {
    if (errno == EDOM || errno == ERANGE)
        sp_keep_later(&sp_core_tls.last_error, errno, length, position);
    errno = 0;
}

void sp_begin_computing(void) {
    sp_set_environment(&sp_core_tls.program);
    errno = 0;
}

void sp_end_computing(void) {
    stayput_note_errno(0, NULL);
    sp_core_tls.program.flags = sp_set_aside().flags;
}
