/* A long `memcpy`, `memmove` or `memset` of the program's runs where its bytes lie. */
#ifndef SP_RESIDENT_COPIES_H
#define SP_RESIDENT_COPIES_H

#include "core/linkage.h"
#include "resident/orders.h"

SP_INTERNAL void sp_do_copies(const sp_parcel *task);

void *stayput_memmove(void *to, const void *from, size_t bytes);
void *stayput_memcpy(void *to, const void *from, size_t bytes);
void *stayput_memset(void *to, int value, size_t bytes);

#endif
