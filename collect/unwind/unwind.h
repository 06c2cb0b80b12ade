/* Turns a thread's registers and stack memory into a stack of the catalog.
 *
 * How to leave a frame is worked out the first time that it is seen, and kept. A stack that does
 * not reach its thread's start gets a root that says why. */
#pragma once

#include "collect/unwind/cursor.h"
#include "collect/unwind/space.h"

typedef struct Unwinder Unwinder;

Unwinder *unwinder_new(Catalog *catalog);
void unwinder_free(Unwinder *unwinder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Unwinder, unwinder_free)

typedef struct {
    const Id *frames; /* innermost first; valid until the next walk */
    size_t count;
    bool complete;
    FrameKind cut; /* why it is not; then the last frame is of this kind */
} Walk;

Walk unwinder_walk(Unwinder *unwinder, const Space *space, Cursor cursor);
