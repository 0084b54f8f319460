/* Shared loops: the tables of their inspectors, and the calls in the user's text, which `ir::Edits` shows in use. */
#ifndef STAYPUT_SHARED_LOOPS_H
#define STAYPUT_SHARED_LOOPS_H

#include "include/stayput.h"

/* An expression over ranges of integers. `a` and `b`, and `c` where there is a third operand, are earlier nodes. */
enum {
    STAYPUT_CONSTANT, /* c */
    STAYPUT_INPUT,    /* number c */
    STAYPUT_UNKNOWN,
    STAYPUT_COUNTER, /* of `nest` */
    STAYPUT_CARRIED, /* number c */
    STAYPUT_LOAD,    /* c bytes at a, with the flags b */
    STAYPUT_ADD, STAYPUT_MULTIPLY, STAYPUT_DIVIDE, STAYPUT_REMAINDER, STAYPUT_MINIMUM, STAYPUT_MAXIMUM,
    STAYPUT_SHIFT_LEFT, STAYPUT_SHIFT_RIGHT, STAYPUT_AND, STAYPUT_OR, STAYPUT_XOR, STAYPUT_LESS, STAYPUT_EQUAL,
    STAYPUT_EXCEPT, /* a, which is not b */
    STAYPUT_WRAP,   /* a in c bits, with a sign if b is set */
    STAYPUT_SELECT, /* a ? b : c */
    STAYPUT_WITHIN  /* a, which lies from b to c */
};
enum {
    STAYPUT_SIGNED = 1,
    STAYPUT_DECLARED = 2, /* it lies within a variable, and so can be read on any path */
    STAYPUT_ANY = 4,      /* it is any one of the elements in the range of its address */
    STAYPUT_UNCHANGED = 8, /* nothing writes it between two calls of the loop */
    STAYPUT_DENSE = 16    /* times the elements by which it moves on in each pass of `nest`, if those are few */
};

typedef struct {
    int op, nest; /* the innermost loop that it varies with, or -1 */
    int a, b;
    long c;
} stayput_node;

/* A loop. Nest 0 is the shared one. The numbers are nodes, or -1. */
typedef struct {
    int first, last, step;
    int exit;                   /* not zero if this pass is the last */
    int carried, carried_count; /* its entries among the `carried` pairs of first and next value */
} stayput_nest;

/* The bytes from base + offset + the sum of stride * range over its `terms`, which are pairs of nodes. */
typedef struct {
    int base, offset, bytes, terms, term_count;
    int is_write;
    int is_stable;       /* the inspector relies on its value, so not even its own iteration may write it */
    int group;           /* of a write */
    int start;           /* if `base` is the start of an object; in a footprint, if it lies within the one that is
                          * meant */
    int moves[2];        /* nodes: the bytes by which all of it moves with each of the shared counters; or -1 */
    unsigned long meets; /* a bit for each group of writes that it may overlap */
} stayput_section;

/* A tree of steps is a list in which each is followed by the `length` steps within it. */
enum {
    STAYPUT_IF, STAYPUT_UNLESS,
    /* A loop: whole, pass by pass if whole was too coarse, or always so. */
    STAYPUT_RANGE, STAYPUT_EACH_IF_FINE, STAYPUT_EACH,
    STAYPUT_SECTION, STAYPUT_CYCLES
};
typedef struct {
    int kind, length;
    int subject; /* a node, a nest, a section, or a number of cycles */
} stayput_step;

typedef struct {
    int first, count;
    int around; /* the kind of step that the shared loop around it is */
} stayput_tree;

/* An array or a scalar of which each thread has a copy. */
typedef struct {
    int base, bytes;    /* nodes; -1 if the original cannot be reached, or if its length is not known */
    int unit;           /* divides each offset and length */
    stayput_tree tree;  /* its accesses in one iteration, in order */
    int section;        /* whose groups it takes part in, with the bytes that it touches; or -1 */
    int is_live;        /* the program may read it after the loop */
    int is_buffered;    /* the runtime provides the copies */
    void *(*own)(void); /* the calling thread's copy, if it is thread-private */
} stayput_scratch;

enum { STAYPUT_SUM, STAYPUT_LEAST, STAYPUT_GREATEST, STAYPUT_FMIN, STAYPUT_FMAX, STAYPUT_FLAG, STAYPUT_INDUCTION };
typedef struct {
    int reducer, bytes;
    int takes_later; /* of two zeros */
    int growth;      /* a node: what an induction variable gains for each step of one of the counter; or -1 for nothing */
    char kind; /* as in stayput_array */
} stayput_reduction;

/* A buffer of each thread's, for the operands of updates that are put off. Followers come right after their
 * candidates. */
enum { STAYPUT_TERMS, STAYPUT_LOG, STAYPUT_REGROUPED, STAYPUT_LOWEST, STAYPUT_HIGHEST, STAYPUT_FOLLOWER };
typedef struct {
    int purpose, bytes, sum_bytes;
    int most; /* a node: the entries of one pass; or -1 if the user's text checks for room */
    int sum;  /* a node: where its terms go; or -1 */
} stayput_lane;

typedef struct {
    long count, room; /* in entries */
    void *at;
    /* Of a log, or null: a mark for each so many bytes. An update whose mark is at most `limit` is done at once. */
    const signed char *marks;
    long limit;
} stayput_buffer;
enum { STAYPUT_MARK_SHIFT = 9, STAYPUT_MARKS = 1 << 20 };

/* An entry of the log. The highest byte of its address says what it adds to what. */
typedef struct {
    unsigned long to, term;
} stayput_addition;

typedef struct {
    const char *file, *source, *profile;
    int line, check;
    int always_prints;  /* so each pass is a chunk */
    int marks_end;      /* its original calls stayput_loop_ended */
    int row_bytes;      /* positive if it is split */
    int kept_bytes;     /* of the rows, which its last stage uses for variables of its own */
    int noted_bytes;    /* about the most that its team notes in 1,024 cycles */
    int wavefront;      /* then nest 1 is the inner loop */
    int has_free_strips; /* no dependence is expected to cross that one */
    int has_rare_paths; /* it may call stayput_turn */
    int has_coarse_loops; /* some are STAYPUT_EACH_IF_FINE */
    int least_passes;   /* with fewer, the loops within it are the better ones to share */
    int rounds_otherwise; /* the copy may give other bits than the original */
    int folds_more;     /* it may have constants that the original lacks, which are folded by rounding to nearest */
    int is_excluded;    /* a node that is not zero if it takes a path that was not analysed */
    int stack_bytes;    /* a node */
    int gains_alone;    /* the copy may beat the original on one thread */
    int has_colours;    /* sections that have `moves` are alike only in every second pass */
    int calls_libm;     /* or has other operations that not every machine rounds alike */
    int may_set_errno;
    int has_descriptors; /* it is in Fortran */
    int spreads;        /* ranks can share it */
    int stand_in;       /* not zero if it also lies in the source of a kernel, which may give way to it */
    int migrates;       /* it is sequential, and its copy runs only while arrays are on ranks: on one after another */
    int scatter_count;  /* further trees, of the updates in its log */
    int widest_sum;     /* in bytes, of those */
    int adds_in_place;  /* it heeds the marks of its log */
    int needs_owners;   /* it is too light to gain without them */
    int footprint_count; /* for ranks: yet further trees, of all else that it touches */
    stayput_tree work;
    stayput_tree appended; /* its cycles are the bytes that go to lanes */
    unsigned long called;  /* a bit for each update that it puts off from within a call */
    int input_count;
    int node_count;
    int nest_count;
    int carried_count;
    int section_count;
    int tree_count;
    int scratch_count;
    int reduction_count;
    int lane_count;
    const stayput_node *nodes;
    const stayput_nest *nests;
    const int *carried, *terms;
    const stayput_section *sections;
    const stayput_step *steps;
    const stayput_tree *trees; /* of the sections that iterations may meet in */
    const stayput_scratch *scratch;
    const stayput_reduction *reductions;
    const stayput_lane *lanes;

    /* Kept by the runtime. */
    int number;
    stayput_kernel *record;
} stayput_shared_loop;

/* The static variables of the program, which the link lists if ranks can share some loop. */
enum { STAYPUT_READ_ONLY, STAYPUT_SMALL, STAYPUT_LARGE };
typedef struct {
    const char *first;
    unsigned long bytes;
    int kind;
} stayput_static;

extern const struct stayput_program {
    const stayput_static *statics;
    int static_count;
    int has_late_readers; /* a destructor or unseen code may look at its arrays after the last exit handler */
    int reads_flags;      /* it may look at the floating-point flags, other than by Fortran's STOP */
} stayput_program;

void stayput_loop_register(stayput_shared_loop *plan);
/* Null if the original must run. Where that could change a bit, it depends on the program and its input alone. */
void *stayput_loop_open(const stayput_shared_loop *plan, const long *inputs);
int stayput_loop_threads(void *loop);
void stayput_loop_enter(void *loop);
void stayput_loop_private(int scratch, void *copy);
void *stayput_loop_buffer(int scratch);
int stayput_loop_next(long *bounds);
/* At least the bytes of the block from malloc that begins here, if one does. */
long stayput_loop_block_size(long address);

void stayput_loop_start(void *loop, int reduction, const void *value);
void stayput_loop_seed(int reduction, void *value);
void stayput_loop_partial(int reduction, const void *value);
int stayput_loop_result(void *loop, int reduction, void *value);
void stayput_loop_aim(void *loop, int lane, void *sum);
stayput_buffer *stayput_loop_lane(int lane);
void stayput_loop_spill(int lane);
/* After the team. The count of a sum's lane only says whether it had any term. */
stayput_buffer *stayput_loop_gathered(void *loop, int lane);
int stayput_loop_defers(int number);
void stayput_loop_defer_double(long to, double term, int subtracts);
void stayput_loop_defer_float(long to, float term, int subtracts);
void stayput_loop_defer_long(long to, long term, int subtracts);
long stayput_loop_close(void *loop);
/* Of a split loop. When no batch is left it is closed, and the first of `bounds` is the counter's next value. */
int stayput_loop_batch(void *loop, long *bounds);
void stayput_loop_fork(void *loop);
void stayput_loop_join(void *loop);
char *stayput_loop_row(void *loop, long counter);
/* Those of the current chunk, counted in bytes. A note is a `long` with the number of its segment, and then its values. */
stayput_buffer *stayput_loop_notes(void);
/* Adds a note there, and gives the room for its values, which are a multiple of 8 bytes. */
char *stayput_loop_note(int segment, int bytes);
/* Sets the fourth and fifth of `bounds` to the start and the end of the next chunk's notes. Zero if none is left. */
int stayput_loop_recall(void *loop, long *bounds);
void stayput_loop_move(void *to, const void *from, long bytes);
void stayput_loop_ended(void);
/* Within a shared loop: returns when all earlier iterations are done. */
void stayput_turn(void);

#endif
