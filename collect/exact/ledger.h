/* Turns the Valgrind tool's messages into rows, and remembers what the user must be told.
 *
 * An instruction's counts become samples on a stack of one frame, one for each event. */
#pragma once

#include "collect/exact/wire.h"
#include "collect/session.h"

typedef struct Ledger Ledger;

Ledger *ledger_new(Session *session);
void ledger_free(Ledger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_free)

/* Takes the packet in the first `size` bytes of `message`, which may also be Valgrind's text. */
void ledger_receive(Ledger *ledger, WireMessage *message, size_t size);

/* Writes the last rows and the session's notes. Fails if Valgrind could not run the command. */
bool ledger_finish(Ledger *ledger, GError **error);
