/* The kernel's events that feed a sampling run, opened on every CPU and task of the target.
 *
 * Each CPU has two rings. Samples are large, and go to one. Switches, mappings and forks go to the
 * other, so that too many samples cannot crowd out what the times and addresses rest on. */
#pragma once

#include "collect/sample/recorder.h"
#include "collect/session.h"
#include "collect/stream.h"

typedef struct Taps Taps;

typedef struct {
    uint64_t value, enabled, running;
} TapCount;

/* The layout of the samples that this user gets. */
SampleLayout taps_layout(void);

/* Opens the events, which wait for the command's exec or for taps_enable, and tells the recorder
 * of them. */
Taps *taps_open(Session *session, Recorder *recorder, GError **error);
void taps_free(Taps *taps);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Taps, taps_free)

/* With mem:SYMBOL the user's events cannot be opened until the command is held after its exec. */
bool taps_are_deferring(const Taps *taps);
bool taps_open_deferred(Taps *taps, pid_t pid, GError **error);

void taps_enable(Taps *taps, bool enable);
Stream *taps_stream(Taps *taps);

/* How long a ring of samples takes to fill on a busy CPU, in nanoseconds. */
int64_t taps_capacity(const Taps *taps);

/* Whether an event may have had to wait for a counter. */
bool taps_can_wait(const Taps *taps, Channel channel);

/* What an event has counted, over all CPUs and tasks. */
TapCount taps_count(const Taps *taps, Channel channel);
