/* Keeps the program's own code on rank 0 from resident pages whose newest values lie elsewhere, or that others have
 * copies of.
 *
 * A guard may be stricter than the directory needs, since a fault mends that. With the processor's protection keys a
 * thread passes all guards at once, so a steady time loop changes none. Without them, each loop lifts those in its
 * way. */
#ifndef SP_RESIDENT_GUARDS_H
#define SP_RESIDENT_GUARDS_H

#include "core/linkage.h"
#include "resident/maps.h"

#include <stdint.h>

enum { SP_OPEN, SP_READABLE, SP_CLOSED };

SP_STATE sp_map sp_guards;

/* The bytes whose guards may be too weak for now. */
SP_STATE sp_extents sp_unguarded;

SP_INTERNAL int sp_stops(unsigned long guard, int writes);
SP_INTERNAL void sp_take_keys(void);

/* For the calling thread. */
SP_INTERNAL void sp_pass_guards(int passes);

/* The bits of the processor's register that keep a thread from passing them. Zero without keys. */
SP_INTERNAL uint32_t sp_rights_of_guards(void);

SP_INTERNAL void sp_set_guard(sp_extent pages, int guard);
SP_INTERNAL void sp_guard_all(int guard);

/* It must not be called between lifting a guard and using its pages. */
SP_INTERNAL void sp_limit_guards(void);

SP_INTERNAL void sp_tighten(sp_extent bytes, int guard);

/* Lets the runtime and shared loops at these bytes, until the guards are renewed. */
SP_INTERNAL void sp_lift_guards(sp_extent bytes, int writes);

SP_INTERNAL int sp_is_passable(sp_extent bytes, int writes);
SP_INTERNAL int sp_is_guarded_page(uintptr_t at);

#endif
