/* The rows of an experiment, in memory. Several experiments merge into one with several runs.
 *
 * Arrays are indexed by id, from 1 to the table's count; row 0 is all zeros, with empty text. Every
 * id is in range, and a row refers within its own table only to a lower id. Text is valid UTF-8,
 * except for paths. */
#pragma once

#include "format/error.h"
#include "format/rows.h"

enum {
    EXPERIMENT_MAX_DEPTH = 1 << 16, /* frames in a stack */
    EXPERIMENT_MAX_EVENTS = 1024,   /* in a run; and of different names in all runs */
    EXPERIMENT_MAX_ROWS = 1 << 30,  /* in a table */
};

/* Tables are filled by several threads at once, so each has a cache line to itself. */
typedef struct {
    void *rows;
    Id count, capacity;
    GArray *run_ends; /* of Id: the count after each run, by the run's id */
    char padding[64];
} Rows;

typedef struct {
    Rows tables[TABLE_COUNT];
    GPtrArray *paths;    /* of each run's file, by the run's id */
    GStringChunk *bytes; /* of text and blobs */
} Experiment;

/* Reads a file that may be damaged, hostile or still being written. It has exactly one run. */
Experiment *experiment_read(const char *path, GError **error);

/* Adds the run of `other`. Equal objects, symbols, frames and stacks become one; the rows of all
 * other tables, events too, are appended with their ids adjusted. */
typedef struct Merger Merger;
Merger *merger_new(Experiment *into);
bool merger_add(Merger *merger, const Experiment *other, GError **error);
void merger_free(Merger *merger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Merger, merger_free)

/* One without rows or runs. */
Experiment *experiment_new(void);
void experiment_free(Experiment *experiment);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Experiment, experiment_free)

/* Appends a copy of row 0. This moves the table's rows. */
void *experiment_append(Experiment *experiment, TableId table);

/* Declares that the rows added since the last call came from this file. */
void experiment_end_run(Experiment *experiment, const char *path);

/* The run that brought a row. */
Id experiment_run_of(const Experiment *experiment, TableId table, Id id);

/* Whether the file begins as an experiment does. */
bool experiment_is_at(const char *path);

static inline Id experiment_count(const Experiment *experiment, TableId table)
{
    return experiment->tables[table].count;
}

/* For example: const MarkRow *marks = experiment_rows(experiment, TABLE_MARK); */
static inline const void *experiment_rows(const Experiment *experiment, TableId table)
{
    return experiment->tables[table].rows;
}
