/* The environment's variables. */
#ifndef SP_CORE_SETTINGS_H
#define SP_CORE_SETTINGS_H

#include "core/linkage.h"

SP_STATE struct {
    int force;
    long tile, grain, depth; /* zero if not set */
    long memory;             /* the bytes that a rank may use for arrays; zero if not set */
    long room;               /* those that the system leaves a worker for them; zero without a limit */
    long piece;              /* the most bytes in one message */
    const char *report, *profile;
    int ranks;   /* zero without a launcher */
    enum { SP_BEST, SP_GREEDY, SP_NONE } replicate;
    int neighbours; /* the ranks on this machine */
    int threads;    /* at most; zero leaves it to OpenMP */
    int forked;     /* a child of fork has lost its threads and its ranks */
} sp_settings;

SP_INTERNAL void sp_read_settings(void);
SP_INTERNAL long sp_capped(long size);

#endif
