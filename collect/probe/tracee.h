/* A thread under ptrace, handled so that it notices as little as possible.
 *
 * Probes trace the target only to meet each new thread and program before it runs. The thread that
 * seizes a tracee is its tracer, and lets it go by ending. */
#pragma once

#include "collect/probe/retry.h"
#include "format/error.h"

#include <sys/types.h>

/* Traces a thread, and whatever it starts, without stopping it. */
bool tracee_seize(pid_t tid, GError **error);

/* Lets a thread go on from the stop that waitpid reported as `status`. A signal is passed on,
 * unless a probe sent it. */
void tracee_resume(pid_t tid, int status, Retry *retry);

/* Whether the stop is for an exec, which leaves the process one thread, with its id. */
bool tracee_has_execed(int status);

/* Its process's id; 0 if it is gone. */
pid_t tracee_process(pid_t tid);

bool tracee_is_dying(pid_t tid);

/* Whether it is about to take a SIGSTOP that was sent to this very thread. */
bool tracee_will_stop(pid_t tid);
