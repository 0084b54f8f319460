#include "shared.h"

#include <math.h>

double potential;
long interactions;

void interact(const struct atoms *all, int i, int j, double *work) {
    double along = all->place[i] - all->place[j], pull = exp(-along * along) * cos(along) + tanh(along);
    potential += pull, *work -= pull * along;
    all->force[j] += pull;
    interactions++;
}
