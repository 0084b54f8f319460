#include "core/report.h"

#include "core/context.h"
#include "core/modules.h"
#include "core/settings.h"
#include "core/support.h"
#include "include/stayput.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int sp_reports(void) { return sp_settings.report || sp_settings.profile; }

void sp_begin_timing(const stayput_kernel *record, long began) {
    if (sp_reports() && !sp_core_tls.timing.depth++)
        sp_core_tls.timing.began = began, sp_core_tls.timing.more_threads = 0, sp_core_tls.timing.record = record;
}

void sp_end_timing(stayput_kernel *record, long nanoseconds) {
    if (!sp_core_tls.timing.depth)
        return;
    record->nanoseconds += nanoseconds;
    if (--sp_core_tls.timing.depth)
        return;
    sp_core_tls.timing.record = NULL;
    if (sp_core_tls.is_sampled)
        record->sampled_nanoseconds += nanoseconds, record->more_threads += sp_core_tls.timing.more_threads;
}

static struct {
    long file, length;
    int error;
    size_t count;
    char bytes[1 << 14];
} sp_out;

long sp_open_file(const char *path, long flags) {
    return sp_system_call(SYS_openat, (long)SP_CURRENT_FOLDER, path, flags, 0666L);
}

static void sp_flush_out(void) {
    for (size_t done = 0; done < sp_out.count && !sp_out.error;) {
        long more = sp_system_call(SYS_write, sp_out.file, sp_out.bytes + done, sp_out.count - done);
        sp_out.error = more < 0 && errno != EINTR ? errno : 0;
        done += (size_t)stayput_max(0, more);
    }
    sp_out.length += (long)sp_out.count, sp_out.count = 0;
}

void sp_write_plain(const char *text) {
    for (; *text; sp_out.bytes[sp_out.count++] = *text++)
        if (sp_out.count == sizeof sp_out.bytes)
            sp_flush_out();
}

void sp_print(const char *format, ...) {
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    sp_write_plain(text);
}

void sp_write_text(const char *text) {
    sp_write_plain("\"");
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        if (*c < ' ' || *c == '"' || *c == '\\')
            sp_print("\\u%04x", *c);
        else
            sp_write_plain((char[]){(char)*c, 0});
    sp_write_plain("\"");
}

void sp_write_seconds(const char *name, long nanoseconds) {
    sp_print(" \"%s\": %ld.%09ld,", name, stayput_max(0, nanoseconds) / 1000000000,
             stayput_max(0, nanoseconds) % 1000000000);
}

static void sp_write_usage(const struct stayput_usage *first) {
    for (const struct stayput_usage *usage = first; usage; usage = usage->next) {
        sp_write_plain(usage == first ? ", \"arrays\": [\n    {\"name\": " : ",\n    {\"name\": ");
        sp_write_text(usage->name);
        sp_print(", \"reads\": %ld, \"writes\": %ld, \"remote_reads\": %ld, \"factor\": %ld, \"bytes\": %ld,",
                 usage->reads, usage->writes, usage->remote_reads, usage->factor, usage->bytes);
        sp_print(" \"held_bytes\": %ld, \"other_bytes\": %ld, \"moved_bytes\": %ld, \"saved_bytes\": %ld,",
                 usage->held_bytes, usage->other_bytes, usage->moved_bytes, usage->saved_bytes);
        /* A word of 8 bytes on the network takes the energy of about 40 floating-point operations. */
        sp_print(" \"energy_flops\": %ld}%s", usage->moved_bytes * 5, usage->next ? "" : "]");
    }
}

static void sp_write_sizes_and_tasks(const stayput_kernel *kernel) {
    sp_print(",\n   \"source\": \"%s\", \"kernel_line\": %d, \"sizes\": [", kernel->source, kernel->kernel_line);
    for (int k = 0; k < kernel->size_count && kernel->heaviest > 0; k++) {
        sp_write_plain(k ? ", {\"name\": " : "{\"name\": ");
        sp_write_text(kernel->sizes[k].name);
        sp_print(", \"value\": %ld}", kernel->sizes[k].value);
    }
    sp_write_plain("], \"tasks\": [");
    for (int k = 0; k < kernel->task_count && kernel->tasks[k].ranks; k++) {
        sp_write_plain(k ? ", {\"name\": " : "{\"name\": ");
        sp_write_text(kernel->tasks[k].name);
        for (int rank = 0, listed = 0; rank < 64; rank++)
            if (kernel->tasks[k].ranks >> rank & 1)
                sp_print(listed++ ? ", %d" : ", \"ranks\": [%d", rank);
        sp_write_plain("]}");
    }
    sp_write_plain("]");
}

/* A call that has not ended counts up to now. */
static void sp_write_busy_time(const stayput_kernel *kernel) {
    static const char *const reasons[] = {
        [SP_TOO_SHORT] = "short", [SP_EXCLUDED] = "excluded", [SP_UNPROVED] = "unproved", [SP_SLOWER] = "slower"};
    long nanoseconds = kernel->sampled_nanoseconds + (sp_core_tls.is_sampled && sp_core_tls.timing.record == kernel
                                                          ? sp_nanoseconds() - sp_core_tls.timing.began
                                                          : 0);
    sp_write_seconds("main_seconds", nanoseconds);
    sp_write_seconds("thread_seconds", nanoseconds + kernel->more_threads);
    sp_write_seconds("rank_seconds", nanoseconds + kernel->more_ranks);
    if (kernel->declined)
        sp_print(" \"declined\": \"%s\",", reasons[kernel->declined]);
}

static void sp_write_entry(const stayput_kernel *k) {
    sp_write_plain("\n  {\"file\": ");
    sp_write_text(k->file);
    sp_print(", \"line\": %d, \"calls\": %ld, \"parallel_calls\": %ld,", k->line, (long)k->calls,
             (long)k->parallel_calls);
    sp_write_seconds("seconds", k->nanoseconds);
    sp_write_seconds("entry_seconds", k->totals[SP_ENTRY_TIME]);
    sp_write_seconds("exit_seconds", k->totals[SP_EXIT_TIME]);
    if (sp_core.write_samples)
        sp_write_busy_time(k);
    sp_print(" \"ranks\": %ld, \"grain\": %ld, \"messages\": %ld,", stayput_max(1, k->ranks), k->grain,
             k->totals[SP_MESSAGES]);
    sp_print(" \"bytes\": {\"entry\": %ld, \"inside\": %ld, \"exit\": %ld}", k->totals[SP_ENTRY_BYTES],
             k->totals[SP_INSIDE_BYTES], k->totals[SP_EXIT_BYTES]);
    if (k->calls_on_ranks > 2)
        sp_print(", \"step_bytes\": %ld", (k->moved_by_last - k->moved_by_second) / (k->calls_on_ranks - 2));
    sp_write_usage(k->usage);
    if (k->check)
        sp_print(", \"checked\": %ld, \"differs\": %s", (long)k->checked, k->differs ? "true" : "false");
    sp_write_sizes_and_tasks(k);
    sp_write_plain(k->next ? "}," : "}");
}

int sp_write_report(const char *path, int has_finished) {
    sp_out.length = sp_out.error = 0;
    if ((sp_out.file = sp_open_file(path, O_WRONLY | O_CREAT | (has_finished ? O_TRUNC : 0))) < 0)
        return errno;
    sp_print("{\"version\": 1, \"model\": 2, \"ranks\": %ld, \"forced\": %s, \"regions\": [",
             stayput_max(1, sp_settings.ranks), sp_settings.force ? "true" : "false");
    for (const stayput_kernel *kernel = sp_core.kernels; kernel; kernel = kernel->next)
        sp_write_entry(kernel);
    sp_write_plain("\n]");
    if (sp_core.write_samples)
        sp_core.write_samples(has_finished);
    sp_write_plain("}\n");
    sp_flush_out();
    if (!has_finished)
        sp_system_call(SYS_ftruncate, sp_out.file, sp_out.length);
    return sp_system_call(SYS_close, sp_out.file) ? errno : sp_out.error;
}

#undef getpid /* SimGrid's asks the current rank, and there is none when the process exits */
static pid_t sp_reporter;

/* A library with a runtime of its own, or a child program, may have had more to say than one without any shared
 * loop. */
static int sp_is_taken(const char *path) {
    long file = !sp_core.kernels && sp_out.length ? sp_open_file(path, O_RDONLY | O_NONBLOCK) : -1;
    long length = file < 0 ? 0 : sp_system_call(SYS_lseek, file, 0L, (long)SEEK_END);
    return file >= 0 && !sp_system_call(SYS_close, file) && length > 0 && length != sp_out.length;
}

static void sp_write_last_report(const char *path, const char *what) {
    int error = path && *path && !sp_is_taken(path) ? sp_write_report(path, 1) : 0;
    if (error)
        fprintf(stderr, "stayput: cannot write %s to %s: %s\n", what, path, strerror(error));
}

static void sp_write_reports(void) {
    if (getpid() != sp_reporter)
        return;
    while (atomic_flag_test_and_set(&sp_core.report_lock))
        continue;
    sp_write_last_report(sp_settings.report, "STAYPUT_REPORT");
    sp_write_last_report(sp_settings.profile, "the profile");
}

void sp_plan_report(void) {
    if (sp_reporter)
        return;
    sp_reporter = getpid();
    sp_settings.report = getenv("STAYPUT_REPORT");
    atexit(sp_write_reports);
}
