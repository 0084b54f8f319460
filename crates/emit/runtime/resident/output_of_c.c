/* The link gives these names to the program's own calls of the C library, if a loop on ranks may print or stop. */
#include "core/linkage.h"
#include "resident/output.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

extern int sp_checked_vfprintf(FILE *stream, int level, const char *format, va_list values) __asm__("__vfprintf_chk");
extern _Noreturn void sp_fail_assertion(const char *text, const char *file, unsigned line,
                                        const char *function) __asm__("__assert_fail");

/* Any other stream is one that rank 0 has opened. */
static long sp_number_of_stream(FILE *stream) {
    return stream == stdout ? STDOUT_FILENO : stream == stderr ? STDERR_FILENO : (long)stream;
}

static FILE *sp_stream_of(const sp_noted_call *call) {
    long number = call->arguments[0];
    return number == STDOUT_FILENO ? stdout : number == STDERR_FILENO ? stderr : (FILE *)number;
}

static void sp_write_noted_text(const sp_noted_call *call, char *bytes) {
    fwrite(bytes, 1, (size_t)call->arguments[1], sp_stream_of(call));
}

static void sp_flush_stream(const sp_noted_call *call, char *bytes) { (void)bytes, fflush(sp_stream_of(call)); }

/* It has room for one byte more. */
static char *sp_note_text(FILE *stream, size_t length) {
    sp_noted_call call = {sp_write_noted_text, NULL, {sp_number_of_stream(stream), (long)length}, length + 1};
    return sp_note_output(call, NULL);
}

/* `level` is that of _FORTIFY_SOURCE less one. */
static int sp_print_or_note(FILE *stream, int level, const char *format, va_list values) {
    if (!sp_output.calls)
        return level < 0 ? vfprintf(stream, format, values) : sp_checked_vfprintf(stream, level, format, values);
    va_list again;
    va_copy(again, values);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    return length < 0 ? length : vsnprintf(sp_note_text(stream, (size_t)length), (size_t)length + 1, format, values);
}

#define SP_PRINTS(stream, level)                          \
    {                                                     \
        va_list values;                                   \
        va_start(values, format);                         \
        int length = sp_print_or_note(stream, level, format, values); \
        va_end(values);                                   \
        return length;                                    \
    }

int stayput_printf(const char *format, ...) SP_PRINTS(stdout, -1)
int stayput_fprintf(FILE *stream, const char *format, ...) SP_PRINTS(stream, -1)
int stayput___printf_chk(int level, const char *format, ...) SP_PRINTS(stdout, level)
int stayput___fprintf_chk(FILE *stream, int level, const char *format, ...) SP_PRINTS(stream, level)

size_t stayput_fwrite(const void *from, size_t size, size_t count, FILE *stream) {
    if (!sp_output.calls)
        return fwrite(from, size, count, stream);
    memcpy(sp_note_text(stream, size * count), from, size * count);
    return count;
}

int stayput_fputc(int byte, FILE *stream) {
    return sp_output.calls ? (unsigned char)(*sp_note_text(stream, 1) = (char)byte) : fputc(byte, stream);
}

int stayput_putc(int byte, FILE *stream) { return stayput_fputc(byte, stream); }

int stayput_putchar(int byte) { return stayput_fputc(byte, stdout); }

int stayput_fputs(const char *text, FILE *stream) {
    return sp_output.calls ? stayput_fwrite(text, 1, strlen(text), stream), 1 : fputs(text, stream);
}

int stayput_puts(const char *text) { return sp_output.calls ? stayput_printf("%s\n", text) : puts(text); }

int stayput_fflush(FILE *stream) {
    if (!sp_output.calls)
        return fflush(stream);
    sp_note_output((sp_noted_call){sp_flush_stream, NULL, {sp_number_of_stream(stream)}, 0}, NULL);
    return 0;
}

#define SP_STOPS(function, ...) \
    if (sp_output.calls)        \
    sp_note_stop((sp_noted_call){sp_make_plain_call, (void (*)(void))function, {__VA_ARGS__}, 0}, NULL)

_Noreturn void stayput_exit(int status) {
    SP_STOPS(stayput_exit, status);
    exit(status);
}

_Noreturn void stayput__exit(int status) {
    SP_STOPS(stayput__exit, status);
    _exit(status);
}

_Noreturn void stayput__Exit(int status) { stayput__exit(status); }

_Noreturn void stayput_abort(void) {
    SP_STOPS(stayput_abort, 0);
    abort();
}

/* Its strings are constants of the executable. */
_Noreturn void stayput___assert_fail(const char *text, const char *file, unsigned line, const char *function) {
    SP_STOPS(stayput___assert_fail, (long)text, (long)file, line, (long)function);
    sp_fail_assertion(text, file, line, function);
}
