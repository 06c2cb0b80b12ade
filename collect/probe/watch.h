/* Probes one thread: chooses the instructions to trap, and turns their hits into calls.
 *
 * A function is trapped at its entry and at each exit, and the thread never waits for rec. Where
 * that cannot show the end of a call (after a tail call, or when breakpoints are too few for all
 * the exits) the thread stops for a moment, and the call's return address is trapped instead. */
#pragma once

#include "collect/probe/group.h"

typedef struct Watch Watch;

Watch *watch_new(Supplies *supplies, pid_t tid);

/* Takes the last hits first. */
void watch_free(Watch *watch);

/* Traps the functions of `layout`, and no others. */
bool watch_arm(Watch *watch, const Layout *layout, GError **error);

/* Takes the hits so far. */
void watch_poll(Watch *watch);

/* Call it each time the thread stops for its tracer. */
bool watch_stopped(Watch *watch, GError **error);

/* Whether the thread has passed the layout's `loader` since this was last asked. */
bool watch_saw_loader(Watch *watch);
