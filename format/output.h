/* A file that appears whole or not at all. Devices and pipes are written as they are. */
#pragma once

#include "format/error.h"

#include <stdio.h>

typedef struct Output Output;

/* Fails if we are root and `path` is a symbolic link or another user's file: whoever put it there
 * would choose what we overwrite. */
bool output_check_trust(const char *path, GError **error);

/* NULL and "-" mean standard output. Checks the trust. */
Output *output_new(const char *path, GError **error);

/* Write errors need no checking here: output_commit finds them. */
FILE *output_stream(Output *output);

/* Puts the file in place of any earlier one. */
bool output_commit(Output *output, GError **error);

/* Discards what was not committed. */
void output_free(Output *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Output, output_free)

/* All of the above, for contents that are in memory. */
bool output_write(const char *path, const void *data, size_t size, GError **error);
