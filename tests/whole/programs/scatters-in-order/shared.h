struct atoms { int count, *first, *neighbour; double *place, *force; };

extern double potential;
extern long interactions;
void interact(const struct atoms *all, int i, int j, double *work);
