/* --diff: how each function's own time, or count, differs from that in the base experiments. */
#pragma once

#include "analyze/report.h"

#define DIFF_OPTION                                                         \
    {                                                                       \
        "diff", "BASE.db...", "What got slower or faster, beyond the noise" \
    }
#define DIFF_GATE_OPTION                                                     \
    {                                                                        \
        "fail-if-slower", "PERCENT", "Exit with 84 if it got slower by more" \
    }

/* The comparison, for the caller to free. Its notes state the outcome, the change in the total
 * first. Sets the request's exit code if --fail-if-slower says so. */
Table *diff_compare(Request *request, GError **error);
