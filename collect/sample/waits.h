/* Places the waits that are too short for every one to be looked at.
 *
 * Looks sample short waits as ticks sample running time, so the waits that were not seen are shared
 * among the places of those that were, each by the chance that it had of being missed. What that
 * evidence does not cover stays under the deepest frame that is known. */
#pragma once

#include "collect/sample/books.h"

/* Start from zeros. */
typedef struct {
    GArray *places;
    bool last_was_lock; /* an unseen wait is of the kind of the last short one that was seen */
} ShortWaits;

/* A wait that was seen by looks `interval` apart, which is longer than it. */
void short_waits_add_seen(ShortWaits *waits, Id stack, EventRole role, Waited waited,
                          int64_t interval);

/* Waits that were somewhere under `stack`. */
void short_waits_add_unseen(ShortWaits *waits, Id stack, Waited waited);

/* Writes them all, and leaves nothing to free. */
void short_waits_settle(ShortWaits *waits, Books *books, Stamp stamp);
