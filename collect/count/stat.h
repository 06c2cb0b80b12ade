/* The table that --count prints, laid out as perf stat's. */
#pragma once

#include "collect/event.h"
#include "collect/target.h"

typedef struct Stat Stat;

/* Borrows `events`. */
Stat *stat_new(const GPtrArray *events);
void stat_free(Stat *stat);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stat, stat_free)

/* Adds a run with one row per event. `usage` is NULL if there was no command. */
void stat_add(Stat *stat, const CounterRow *rows, int64_t elapsed, const TargetUsage *usage);

/* Appends a line per event, each beginning with `prefix`. */
void stat_print_events(const Stat *stat, const char *prefix, GString *text);

/* Appends the whole table. `absent` are default events that could not be opened. */
void stat_print(const Stat *stat, const char *command, const GPtrArray *absent, GString *text);
