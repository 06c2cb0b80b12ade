/* A process that waits for rec to be killed, and then sends SIGCONT to the processes under probes.
 *
 * A probe may have just sent a thread a SIGSTOP for rec to swallow. With rec gone, that signal
 * would stop the program for good. */
#pragma once

#include "format/error.h"

#include <sys/types.h>

typedef struct Guardian Guardian;

/* Make it before any probe, or it would keep the probe open. */
Guardian *guardian_new(GError **error);

/* Ends it without its having done anything. */
void guardian_free(Guardian *guardian);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Guardian, guardian_free)

void guardian_mind(Guardian *guardian, pid_t pid, bool minded);
