/* The kernel's tracing file system, whether or not it is mounted. */
#pragma once

#include "format/error.h"

#include <stdint.h>

/* Opens its top folder, for use with openat. Where it is not mounted this is a mount that is
 * attached nowhere and ends with the descriptor, so the system's mounts stay as they are. */
int tracefs_open(GError **error);

/* The attr.config of the tracepoint `group`:`name`. False if there is none. */
bool tracefs_event_id(int tracefs, const char *group, const char *name, uint64_t *id);

/* A new string with the contents of a file in it, or NULL. */
char *tracefs_read(int tracefs, const char *path);
