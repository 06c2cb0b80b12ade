/* Exclusive and inclusive sums of the selected samples, by any grouping of sites: functions, lines,
 * objects, addresses. A sample counts once for a key, however often its stack passes through it.
 *
 * A tally is of the selection at the time it was made, and must not outlive that selection. */
#pragma once

#include "analyze/model/calltree.h"

typedef struct Tally Tally;

/* Arrays by key. They live as long as the tally, and hold the total for key 0. */
typedef struct {
    double *exclusive, *inclusive;
    double total;
} Sums;

/* `keys` gives each site, by its id, a key from 1 to `key_count`, or 0 to leave it out. */
Tally *tally_new(const Profile *profile, const Id *keys, Id key_count);

/* The keys are function ids. */
Tally *tally_new_by_function(const Profile *profile);

/* Of one run's samples alone. Its cost follows that run's size, not the whole profile's. */
Tally *tally_new_of_run(const Profile *profile, const Id *keys, Id key_count, Id run);

/* Groups the nodes of a call tree, and not sites: `keys` is by node. */
Tally *tally_new_of_calls(const CallTree *tree, const Id *keys, Id key_count);

void tally_free(Tally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tally, tally_free)

const Sums *tally_sums(Tally *tally, const Metric *metric);

/* Whether any selected sample has the key in its stack. */
bool tally_has(const Tally *tally, Id key);

/* Keys that group sites by function. The caller frees them. */
Id *function_keys_new(const Profile *profile);
