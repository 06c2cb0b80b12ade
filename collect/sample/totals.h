/* Makes a finished recording's totals equal the kernel's own.
 *
 * The kernel charges a task for things that its events never see: the switches themselves, and the
 * end of its exit. The first go to where it waited, and the rest to <Unsampled>. It does not charge
 * for time that a hypervisor took, which the events do see. That is taken from the rows in which
 * ticks stalled, and any rest becomes the scale of the CPU time. */
#pragma once

#include "collect/sample/taps.h"

/* The kernel's accounts when the recording began. */
typedef struct {
    int64_t taken;   /* system_time_taken() */
    int64_t process; /* the CPU time of -p's process, or -1 */
} Baseline;

Baseline totals_baseline(const Options *options);

/* Finishes the recorder, whose events have been stopped at `now`. */
void totals_write(Session *session, Recorder *recorder, const Taps *taps, Baseline baseline,
                  int64_t now);
