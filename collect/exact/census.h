/* Turns the Valgrind tool's messages into rows, and remembers what the user must be told.
 *
 * An instruction's counts become samples on a stack of one frame, one for each event. */
#pragma once

#include "collect/exact/wire.h"
#include "collect/session.h"

typedef struct Census Census;

Census *census_new(Session *session);
void census_free(Census *census);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Census, census_free)

/* Takes the packet in the first `size` bytes of `message`, which may also be Valgrind's text. */
void census_receive(Census *census, WireMessage *message, size_t size);

/* Writes the last rows and the session's notes. Fails if Valgrind could not run the command. */
bool census_finish(Census *census, GError **error);
