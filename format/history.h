/* The history of verdicts, an SQLite file that many runs append to. history.sql has its tables. */
#pragma once

#include "format/error.h"

#include <stdint.h>

enum {
    HISTORY_APPLICATION_ID = 0x52434e48, /* "RCNH" */
    HISTORY_VERSION = 1,
};

typedef struct {
    const char *name, *metric;
    double acct, profile, error, range;
    bool advisory, failed;
} HistoryCell;

typedef struct {
    const char *label, *host, *verdict;
    int64_t time;
    bool strict;
    int status;
    const HistoryCell *cells;
    size_t cell_count;
} HistoryRun;

/* Adds a run, whole or not at all, waiting for other writers. Makes the file if there is none, and
 * leaves alone one that is not a history. */
bool history_append(const char *path, const HistoryRun *run, GError **error);
