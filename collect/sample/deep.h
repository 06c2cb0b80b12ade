/* Completes stacks that are deeper than the 64 KB which the kernel copies into a sample.
 *
 * While a thread's samples are being cut, its stack memory is read about once a millisecond. The
 * outer frames of a sample are taken from there only if they stood unchanged around it: the
 * snapshots before and after must give the same return addresses and saved registers all the way
 * to the thread's start, and must join the sample's own copy through frames that all three share.
 * Two callers that take turns could pass that test by chance, so the other recent snapshots that
 * hold those frames must name the same callers too, and code under which they have flickered is
 * never completed again. */
#pragma once

#include "collect/unwind/unwind.h"

#include <sys/types.h>

typedef struct DeepStacks DeepStacks;

DeepStacks *deep_stacks_new(Unwinder *unwinder);
void deep_stacks_free(DeepStacks *deep);

/* Takes a snapshot of each thread that has lately been deep, as often as is cheap. Returns whether
 * there is any. Call it after the time of the samples to come has been fixed. */
bool deep_stacks_snapshot(DeepStacks *deep);

/* Walks a sample whose own copy of the stack is too short. `time` is by system_now(). */
Walk deep_stacks_walk(DeepStacks *deep, pid_t tid, int64_t time, const Space *space, Cursor cursor);
