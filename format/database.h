/* Opens an experiment's database for the reader, trusting nothing in it. */
#pragma once

#include "format/error.h"

#include <sqlite3.h>
#include <stdint.h>

typedef struct {
    const char *path;
    sqlite3 *db;  /* in a transaction, so that all tables are of one moment */
    int version;  /* of the format; not newer than ours */
    int64_t size; /* in bytes */
    bool logged;  /* a write-ahead log lies beside it */
    bool ours;
} Database;

/* `path` must outlive the database, which is to be cleared even if this fails. */
bool database_init(Database *database, const char *path, GError **error);
void database_clear(Database *database);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Database, database_clear)

/* Ends the reading, and makes one file of what a killed rec left. It does nothing to another user's
 * file, or to one that is still open: SQLite's locks tell that, but only on the writer's machine.
 */
void database_fold_log(Database *database);

/* The first value of the first row that `sql` yields, or 0 if it yields none. */
bool database_query(Database *database, const char *sql, int64_t *value, GError **error);

/* Fails if reading the table would run SQL that the file supplies. */
bool database_check_table(Database *database, const char *name, bool *present, GError **error);

/* Sets `error` to say that the file is damaged, and returns false. */
bool database_damaged(const Database *database, GError **error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
