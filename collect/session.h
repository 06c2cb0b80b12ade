/* One run of rec: it opens the experiment, hands over to a mode, and closes it. */
#pragma once

#include "collect/target.h"
#include "format/writer.h"

typedef struct {
    const Options *options;
    Target *target;
    Writer *writer;
    int64_t epoch;  /* system_now() at the experiment's time 0 */
    RunRow run;     /* a mode may set `charged`; the session does the rest */
    GString *notes; /* whole lines, for stderr at the end */
} Session;

/* A way of recording. It starts the target, and writes rows until target_wait says to stop. */
typedef bool ModeRun(Session *session, GError **error);

/* Records as the options say. `notes` gets the closing lines and `status` the command's exit code.
 * If the target never started, no file is left and an earlier one is back in its place. */
bool session_record(const Options *options, GString *notes, int *status, GError **error);

/* Commits the rows so far. Modes call it a few times a second, so that a kill loses little. */
bool session_commit(Session *session, GError **error);
