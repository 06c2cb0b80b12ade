/* The error domain of the format layer and of the two programs built on it.
 *
 * A message names the cause and, where there is one, the cure. Only main.c prints it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define RECANA_ERROR g_quark_from_static_string("recana-error")

typedef enum {
    RECANA_ERROR_FAILED,
    RECANA_ERROR_USAGE,
    RECANA_ERROR_CANNOT_RUN, /* the command exists and cannot be started */
    RECANA_ERROR_NOT_FOUND,  /* the command does not exist */
} RecanaError;

/* These set `error` and yield false, so that a caller can write `return error_fail(...)`. */
#define error_set(error, code, ...) (g_set_error(error, RECANA_ERROR, code, __VA_ARGS__), false)
#define error_fail(error, ...) error_set(error, RECANA_ERROR_FAILED, __VA_ARGS__)
#define error_usage(error, ...) error_set(error, RECANA_ERROR_USAGE, __VA_ARGS__)
