/* The report of a run, and the timing of calls for it. A signal handler may write it, so that allocates nothing. */
#ifndef SP_CORE_REPORT_H
#define SP_CORE_REPORT_H

#include "core/linkage.h"
#include "include/stayput.h"

enum { SP_MESSAGES, SP_ENTRY_BYTES, SP_INSIDE_BYTES, SP_EXIT_BYTES, SP_ENTRY_TIME, SP_EXIT_TIME, SP_TOTALS };

/* Why the original of a shared loop last ran. */
enum { SP_NOT_DECLINED, SP_TOO_SHORT, SP_EXCLUDED, SP_UNPROVED, SP_SLOWER };

enum { SP_CURRENT_FOLDER = -100 };

/* What became of a global array, over all calls. The factor and the sizes are those of the last. */
struct stayput_usage {
    struct stayput_usage *next;
    char name[64];
    long reads, writes, remote_reads, factor, bytes, held_bytes, other_bytes, moved_bytes, saved_bytes;
};

SP_INTERNAL int sp_reports(void);
SP_INTERNAL void sp_begin_timing(const stayput_kernel *record, long began);
SP_INTERNAL void sp_end_timing(stayput_kernel *record, long nanoseconds);

/* Not by `open`, since the program may have a function of that name. */
SP_INTERNAL long sp_open_file(const char *path, long flags);

SP_INTERNAL void sp_write_plain(const char *text);

/* For short texts and whole numbers, so that the program's locale cannot change a decimal point. */
SP_INTERNAL void sp_print(const char *format, ...);

SP_INTERNAL void sp_write_text(const char *text);
SP_INTERNAL void sp_write_seconds(const char *name, long nanoseconds);

/* Gives the number of an error, or zero. An unfinished report is written over the last, so that a kill leaves one or
 * the other. */
SP_INTERNAL int sp_write_report(const char *path, int has_finished);

SP_INTERNAL void sp_plan_report(void);

#endif
