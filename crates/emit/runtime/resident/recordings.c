#include "resident/recordings.h"

#include "core/support.h"
#include "resident/directory.h"
#include "resident/guards.h"

#include <stdlib.h>
#include <string.h>

/* Of all excerpts. Past this, calls are planned anew each time. */
enum { SP_MOST_RECORDED_BYTES = 256 << 20 };

static struct {
    SP_LIST(int) free_numbers;
    int last_number;
    long bytes;
} sp_archive;

static long sp_bytes_of_excerpt(const sp_excerpt *excerpt) {
    return (long)(sizeof *excerpt + excerpt->count * sizeof *excerpt->at);
}

static void sp_keep_excerpt(sp_excerpts *to, sp_extent bytes) {
    SP_APPEND(*to, sp_excerpt_of(&sp_directory, bytes));
    sp_archive.bytes += sp_bytes_of_excerpt(&to->at[to->count - 1]);
}

static void sp_forget_excerpts(sp_excerpts *excerpts) {
    for (size_t k = 0; k < excerpts->count; k++)
        sp_archive.bytes -= sp_bytes_of_excerpt(&excerpts->at[k]), free(excerpts->at[k].at);
    free(excerpts->at);
}

static void sp_forget_recording(sp_recording *recording) {
    if (!recording)
        return;
    SP_APPEND(sp_archive.free_numbers, recording->number);
    sp_forget_excerpts(&recording->before), sp_forget_excerpts(&recording->after);
    free(recording->occasion.descriptors.at);
    free(recording->unguarded.at);
    free(recording->losses.at);
    free(recording->mirrored.at);
    free(recording);
}

void sp_forget_recordings(sp_recordings *recordings) {
    for (int k = 0; k < SP_RECORDINGS; k++)
        sp_forget_recording(recordings->at[k]);
    free(recordings->spans.at);
}

static int sp_recording_fits(const sp_recording *recording, const sp_occasion *now) {
    const sp_occasion *then = &recording->occasion;
    size_t count = now->descriptors.count;
    int fits = recording->can_repeat && then->first_rank == now->first_rank && then->is_tight == now->is_tight &&
               then->descriptors.count == count &&
               (!count || !memcmp(then->descriptors.at, now->descriptors.at, count * sizeof *now->descriptors.at));
    for (size_t k = 0; fits && k < recording->before.count; k++)
        fits = sp_has_excerpt(&sp_directory, &recording->before.at[k]);
    return fits;
}

static sp_recording *sp_put_first(sp_recordings *recordings, int k, sp_recording *recording) {
    memmove(recordings->at + 1, recordings->at, (size_t)k * sizeof *recordings->at);
    return recordings->at[0] = recording;
}

sp_recording *sp_replay_recording(sp_recordings *recordings, const sp_occasion *occasion) {
    int found = 0;
    while (found < SP_RECORDINGS && !(recordings->at[found] && sp_recording_fits(recordings->at[found], occasion)))
        found++;
    if (found == SP_RECORDINGS)
        return NULL;
    sp_recording *recording = recordings->at[found];
    for (size_t k = 0; k < recording->after.count; k++)
        sp_paste(&sp_directory, &recording->after.at[k]);
    for (size_t k = 0; k < recording->unguarded.count; k++)
        SP_APPEND(sp_unguarded, recording->unguarded.at[k]);
    for (size_t k = 0; k < recording->losses.count; k++)
        SP_APPEND(sp_losses, recording->losses.at[k]);
    sp_volume.bytes += recording->volume.bytes;
    sp_volume.messages += recording->volume.messages;
    sp_volume.bulk += recording->volume.bulk;
    return sp_put_first(recordings, found, recording);
}

sp_recording *sp_make_recording(sp_recordings *recordings, const sp_occasion *occasion,
                                void (*step)(const sp_occasion *)) {
    sp_forget_recording(recordings->at[SP_RECORDINGS - 1]);
    sp_recording *recording = sp_put_first(recordings, SP_RECORDINGS - 1, sp_zeros(1, sizeof *recording));
    if (sp_archive.free_numbers.count)
        recording->number = sp_archive.free_numbers.at[--sp_archive.free_numbers.count];
    else
        recording->number = ++sp_archive.last_number;
    recording->occasion = (sp_occasion){occasion->first_rank, occasion->is_tight, {0}};
    int has_room = sp_archive.bytes < SP_MOST_RECORDED_BYTES;
    for (size_t k = 0; has_room && k < recordings->spans.count; k++)
        sp_keep_excerpt(&recording->before, recordings->spans.at[k]);
    for (size_t k = 0; has_room && k < occasion->descriptors.count; k++) {
        sp_keep_excerpt(&recording->before, occasion->descriptors.at[k]);
        SP_APPEND(recording->occasion.descriptors, occasion->descriptors.at[k]);
    }

    size_t unguarded = sp_unguarded.count, losses = sp_losses.count;
    struct sp_volume volume = sp_volume;
    step(occasion);

    for (size_t k = 0; k < recording->before.count; k++)
        if (!sp_has_excerpt(&sp_directory, &recording->before.at[k]))
            sp_keep_excerpt(&recording->after, recording->before.at[k].bytes);
    for (; unguarded < sp_unguarded.count; unguarded++)
        SP_APPEND(recording->unguarded, sp_unguarded.at[unguarded]);
    for (; losses < sp_losses.count; losses++)
        SP_APPEND(recording->losses, sp_losses.at[losses]);
    recording->volume = (struct sp_volume){sp_volume.bytes - volume.bytes, sp_volume.messages - volume.messages,
                                           sp_volume.bulk - volume.bulk, 0};
    /* Pages that did not travel, since they were never touched, may have been by the next call. */
    recording->can_repeat = has_room && sp_volume.blank == volume.blank;
    return recording;
}
