#ifndef FIELD_H
#define FIELD_H
typedef struct { int nx, ny; double *value; } field; /* with one ghost cell on every side */

field *field_new(int nx, int ny);
void field_free(field *f);
void field_start(field *f);
void field_insulate(field *f);
void field_diffuse(field *next, const field *now, double rate);
double field_heat(const field *f);
#endif
