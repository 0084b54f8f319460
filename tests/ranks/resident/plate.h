typedef struct { int n; double *cell; } plate; /* with a ghost cell on every side */
#define AT(p, i, j) ((p)->cell[(long)(i) * ((p)->n + 2) + (j)])

plate new_plate(int n);
void fill(plate *p);
void step(plate *next, plate *now);
double total(const plate *p);
double hottest(const plate *p);

/* The plain compiler makes these, so the link does not see what they do. */
typedef struct { const double *first; long count; } span;
double unseen_sum(const span *all);
void unseen_save(const span *all, const char *path);
