/* The SQLite side of the writer: puts rows into a new experiment, and waits for the disk.
 *
 * While it is open the file has a write-ahead log, so that readers and the writer never wait for
 * each other and a kill at any moment costs only the open transaction. */
#pragma once

#include "format/error.h"
#include "format/rows.h"

typedef struct Store Store;

Store *store_new(const char *path, GError **error);

/* The whole file of an experiment that has only this run, as row 1. A store can go on from it, so
 * a file can be an experiment from the moment that it has its name. */
GBytes *store_seed(const RunRow *run, GError **error);

bool store_begin(Store *store, GError **error);
bool store_append(Store *store, TableId table, const void *rows, size_t count, GError **error);
bool store_replace(Store *store, TableId table, Id id, const void *row, GError **error);
bool store_commit(Store *store, GError **error);

/* Turns the last `cost` of each wait into running time, at the same stack, and takes the sum out
 * of the sample `source`. This adds rows, so no sample may be appended afterwards. */
bool store_charge_switches(Store *store, Id source, int64_t cost, GError **error);

/* Folds the log into the file and removes it. */
bool store_finish(Store *store, GError **error);

/* Abandons an open transaction. */
void store_free(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_free)
