/* The judge's exit codes, which are those of the checker in gprofng's test suite. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    STATUS_AGREES = 0,
    STATUS_LOST = 44,
    STATUS_OUT_OF_RANGE = 84,
    STATUS_UNKNOWN_TIME = 85,
    STATUS_WRONG_RULE = 86,
    STATUS_WRONG_COUNT = 87,
    STATUS_UNREADABLE = 87,
    STATUS_CALLERS = 88,
    STATUS_MISSING = 94,
    STATUS_NEGATIVE_TIME = 103,
} Status;

/* Errors that end in a verdict. Their code is a Status. */
#define STATUS_ERROR g_quark_from_static_string("recana-status")

/* Sets `error` and yields false. */
#define status_fail(error, status, ...) \
    (g_set_error(error, STATUS_ERROR, status, __VA_ARGS__), false)
