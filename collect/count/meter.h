/* Counts events over one run of the target, each in the way that it asks for, and keeps the
 * experiment's counter rows for them up to date. */
#pragma once

#include "collect/event.h"
#include "collect/session.h"

typedef struct Meter Meter;

/* Begins to count `events`, whose rows have consecutive ids from `first_event`. Call it before the
 * target starts, or else with `held`, while its command is held. */
Meter *meter_new(Session *session, const GPtrArray *events, Id first_event, uint32_t repeat,
                 bool held, GError **error);
void meter_free(Meter *meter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Meter, meter_free)

/* Writes the totals so far and the counts of threads that have ended; with `last`, of all threads.
 * Returns one total per event, valid until the next call; or NULL. */
const CounterRow *meter_read(Meter *meter, bool last, GError **error);

/* While the rest are sampled, counts the user's events that BPF sums, if any. Only their totals are
 * written, since the threads are the sampler's. */
Meter *meter_new_beside_samples(Session *session, bool held, GError **error);
bool meter_finish(Meter *meter, GError **error);

/* Adds a row for each event, and returns the first's id. */
Id meter_add_events(Session *session, const GPtrArray *events);
