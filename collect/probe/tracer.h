/* Keeps probes on every thread of the target, through clone, fork, exec and dlopen.
 *
 * One thread makes all the calls, and the target stays traced until that thread ends. */
#pragma once

#include "collect/probe/group.h"
#include "collect/probe/guardian.h"
#include "collect/target.h"

typedef struct Tracer Tracer;

Tracer *tracer_new(Target *target, ProbeSet *set, Supplies *supplies, Guardian *guardian);

/* Takes the last hits and removes every probe. */
void tracer_free(Tracer *tracer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tracer, tracer_free)

/* Probes the threads of a process. `loaded` says that it has its libraries. */
bool tracer_attach(Tracer *tracer, pid_t pid, bool loaded, GError **error);

/* Lets stopped threads go on, and takes the hits that are due. Returns the nanoseconds after which
 * to call it again, if no signal comes first. */
int64_t tracer_serve(Tracer *tracer);

/* The first reason why a thread could not be probed, or NULL. It runs on all the same. */
const GError *tracer_failure(const Tracer *tracer);

/* Whether the first program has got past its loader, and so may have done something. */
bool tracer_is_under_way(const Tracer *tracer);
