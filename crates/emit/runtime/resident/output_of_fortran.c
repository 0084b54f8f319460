/* The link gives these names to the program's own calls of libgfortran 5: always to those that stop, and to the others
 * if a loop on ranks may print. */
#include "core/linkage.h"
#include "resident/output.h"
#include "resident/traps.h"

#include <string.h>

/* The start of an `st_parameter_dt`. A statement in a shared loop has nothing but a unit, a format and ADVANCE. */
typedef struct {
    int flags, unit;
    const char *unused[9], *format;
    size_t format_length, advance_length;
    const char *advance;
} sp_write_statement;
enum { SP_HAS_FORMAT = 1 << 12, SP_HAS_ADVANCE = 1 << 13, SP_LONGEST_STATEMENT = 1024, SP_MOST_DIMENSIONS = 15 };

/* Elements of any kind may follow it, since its size is a multiple of 16. */
typedef struct {
    char *first;
    long offset;
    size_t element_bytes;
    char type[8]; /* its fifth byte is the number of dimensions */
    long span;
    struct {
        long stride, lower, upper;
    } dimensions[SP_MOST_DIMENSIONS];
} sp_array_descriptor;
_Static_assert(sizeof(sp_array_descriptor) % 16 == 0, "elements would be misaligned");

/* The one that rank 0 is making. */
static union {
    sp_write_statement head;
    char bytes[SP_LONGEST_STATEMENT];
} sp_statement;

#define SP_OF_LIBRARY(name, ...) \
    extern void sp_real_##name(__VA_ARGS__) __asm__("_gfortran_" #name) __attribute__((weak))

SP_OF_LIBRARY(st_write, void *);
SP_OF_LIBRARY(st_write_done, void *);

static void sp_begin_statement(const sp_noted_call *call, char *bytes) {
    sp_write_statement *head = memcpy(&sp_statement, bytes, sizeof *head);
    head->format = bytes + sizeof *head, head->advance = head->format + call->arguments[0];
    sp_real_st_write(head);
}

void stayput__gfortran_st_write(sp_write_statement *head) {
    if (!sp_output.calls) {
        sp_real_st_write(head);
        return;
    }
    size_t format = head->flags & SP_HAS_FORMAT ? head->format_length : 0;
    size_t advance = head->flags & SP_HAS_ADVANCE ? head->advance_length : 0;
    sp_noted_call call = {sp_begin_statement, NULL, {(long)format}, sizeof *head + format + advance};
    char *to = sp_note_output(call, NULL);
    memcpy(to, head, sizeof *head);
    if (format)
        memcpy(to + sizeof *head, head->format, format);
    if (advance)
        memcpy(to + sizeof *head + format, head->advance, advance);
}

void stayput__gfortran_st_write_done(void *statement) {
    void (*again)(void) = (void (*)(void))stayput__gfortran_st_write_done;
    if (sp_output.calls)
        sp_note_output((sp_noted_call){sp_make_plain_call, again, {(long)&sp_statement}, 0}, NULL);
    else
        sp_real_st_write_done(statement);
}

static void sp_write_item(const sp_noted_call *call, char *bytes) {
    const long *arguments = call->arguments;
    ((void (*)(void *, void *, long, long))call->function)(&sp_statement, bytes, arguments[0], arguments[1]);
}

/* After the item's address come its kind, or its length and its kind. */
#define SP_ITEM(name, bytes)                                                                    \
    SP_OF_LIBRARY(name, void *, void *, long, long);                                            \
    void stayput__gfortran_##name(void *statement, void *at, long a, long b) {                  \
        void (*again)(void) = (void (*)(void))stayput__gfortran_##name;                         \
        if (sp_output.calls)                                                                    \
            sp_note_output((sp_noted_call){sp_write_item, again, {a, b}, (size_t)(bytes)}, at); \
        else                                                                                    \
            sp_real_##name(statement, at, a, b);                                                \
    }

static int sp_bytes_of_kind(long kind) { return (int)kind == 10 ? 16 : (int)kind; }

SP_ITEM(transfer_integer_write, sp_bytes_of_kind(a))
SP_ITEM(transfer_logical_write, sp_bytes_of_kind(a))
SP_ITEM(transfer_real_write, sp_bytes_of_kind(a))
SP_ITEM(transfer_real128_write, sp_bytes_of_kind(a))
SP_ITEM(transfer_complex_write, 2 * sp_bytes_of_kind(a))
SP_ITEM(transfer_complex128_write, 2 * sp_bytes_of_kind(a))
SP_ITEM(transfer_character_write, a)
SP_ITEM(transfer_character_wide_write, a * (int)b)

SP_OF_LIBRARY(transfer_array_write, void *, sp_array_descriptor *, long, long);

static void sp_write_array(const sp_noted_call *call, char *bytes) {
    sp_array_descriptor *array = (sp_array_descriptor *)bytes;
    array->first = bytes + sizeof *array;
    sp_real_transfer_array_write(&sp_statement, array, call->arguments[0], call->arguments[1]);
}

/* Its elements travel end to end, as an array of one dimension. */
void stayput__gfortran_transfer_array_write(void *statement, sp_array_descriptor *array, long kind, long length) {
    if (!sp_output.calls) {
        sp_real_transfer_array_write(statement, array, kind, length);
        return;
    }
    long count = 1, bytes = (long)array->element_bytes;
    for (int k = 0; k < array->type[4]; k++) {
        long lower = array->dimensions[k].lower, upper = array->dimensions[k].upper;
        count *= upper < lower ? 0 : upper - lower + 1;
    }
    sp_array_descriptor flat = {.offset = -1, .element_bytes = array->element_bytes, .span = bytes,
                                .dimensions = {{1, 1, count}}};
    memcpy(flat.type, array->type, sizeof flat.type), flat.type[4] = 1;
    sp_noted_call call = {sp_write_array, NULL, {kind, length}, sizeof flat + (size_t)(count * bytes)};
    char *to = sp_note_output(call, NULL);
    memcpy(to, &flat, sizeof flat);
    for (long n = 0; n < count; n++) {
        long at = 0, rest = n;
        for (int k = 0; k < array->type[4]; k++) {
            long extent = array->dimensions[k].upper - array->dimensions[k].lower + 1;
            at += rest % extent * array->dimensions[k].stride, rest /= extent;
        }
        memcpy(to + sizeof flat + n * bytes, array->first + at * bytes, (size_t)bytes);
    }
}

static void sp_stop_with_text(const sp_noted_call *call, char *bytes) {
    const char *text = call->arguments[0] ? bytes : NULL;
    ((void (*)(const char *, long, long))call->function)(text, call->arguments[1], call->arguments[2]);
}

/* `a` and `b` are a text and its length, or `a` is a code. */
#define SP_STOP(name, has_text)                                                                                     \
    SP_OF_LIBRARY(name, long, long, long);                                                                          \
    void stayput__gfortran_##name(long a, long b, long c) {                                                         \
        sp_noted_call call = {has_text ? sp_stop_with_text : sp_make_plain_call,                                    \
                              (void (*)(void))stayput__gfortran_##name, {a, b, c}, has_text && a ? (size_t)b : 0};  \
        if (sp_output.calls)                                                                                        \
            sp_note_stop(call, has_text ? (const void *)a : NULL);                                                  \
        sp_raise_late_flags();                                                                                      \
        sp_real_##name(a, b, c);                                                                                    \
    }

SP_STOP(stop_string, 1)
SP_STOP(error_stop_string, 1)
SP_STOP(stop_numeric, 0)
SP_STOP(error_stop_numeric, 0)
