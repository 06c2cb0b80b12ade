/* The names that a JIT compiler gives its code in /tmp/perf-PID.map: "START SIZE NAME" lines. */
#pragma once

#include "format/object/symbols.h"

typedef struct PerfMap PerfMap;

PerfMap *perf_map_new(void);
void perf_map_free(PerfMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfMap, perf_map_free)

/* Reads the whole lines that the file has gained since the last call; all of them if it has been
 * rewritten. The caller owns `fd`, and decides whether to trust the file. */
void perf_map_read(PerfMap *map, int fd);

/* Code is replaced, so the last line that covers an address wins. The name lives as long as `map`.
 */
bool perf_map_function_at(PerfMap *map, uint64_t address, Symbol *function);
