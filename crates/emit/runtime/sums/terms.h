/* The terms that a kernel has computed, and their additions on one machine. */
#ifndef SP_SUMS_TERMS_H
#define SP_SUMS_TERMS_H

#include "core/linkage.h"
#include "include/stayput.h"
#include "sums/sums.h"

SP_INTERNAL sp_summands sp_kind_of_terms(const stayput_terms *terms);

#endif
