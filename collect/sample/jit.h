/* The code that one process generated, named from its perf map file. */
#pragma once

#include "collect/catalog.h"

#include <sys/types.h>

typedef struct Jit Jit;

/* `started` is when the process began, in nanoseconds since 1970, or 0: a map file that is older
 * was left by an earlier process with the same id. */
Jit *jit_new(Catalog *catalog, pid_t pid, int64_t started);

/* Names what it still can, and frees the rest. The module stays in the catalog. */
void jit_free(Jit *jit);

Module *jit_module(Jit *jit);

/* Names the frames that have none yet, from what the map file holds now. Doing so often gives a
 * frame the name that its code had when it ran. */
void jit_name_frames(Jit *jit);
