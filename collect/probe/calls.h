/* Pairs one thread's entries with its returns, and adds up what was counted between them.
 *
 * Open calls are looked up by where they return to. They are not a stack, because longjmp,
 * exceptions and coroutines do not leave functions in the order in which they entered them. */
#pragma once

#include "collect/probe/exits.h"
#include "collect/probe/machine.h"

typedef struct {
    uint64_t total, min, max;
} Spread;

/* The results for one function, which all threads share. */
typedef struct {
    uint64_t calls, returned;
    Spread spreads[]; /* by counter, over the calls that returned */
} CallTally;

CallTally *call_tally_new(size_t counters);

typedef struct Calls Calls;

/* Each `values` below holds this many counters. */
Calls *calls_new(size_t counters);
void calls_free(Calls *calls);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Calls, calls_free)

void calls_enter(Calls *calls, CallTally *tally, Reentry reentry, Place caller,
                 const uint64_t *values);

/* Ends the call that returns to `caller`, if there is one, with those that tail-called it. */
void calls_return(Calls *calls, Place caller, const uint64_t *values);

/* Says that the call's exits are out of sight, so that only its return address will show its end.
 */
void calls_await(Calls *calls, Place caller);
void calls_await_all(Calls *calls);

/* The thread is at `here`: ends an awaited call that returns there. */
void calls_arrive(Calls *calls, Place here, const uint64_t *values);

/* Stores up to `room` different return addresses of awaited calls, latest first; returns how many.
 */
size_t calls_awaited(Calls *calls, uint64_t *addresses, size_t room);

/* Drops the open calls, after a gap in the records. */
void calls_forget(Calls *calls);
