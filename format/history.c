#include "format/history.h"

#include "format/embed.h"
#include "format/output.h"

#include <sqlite3.h>

EMBED_FILE(history_sql, "format/history.sql");

enum {
    PATIENCE_MS = 120000
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3, sqlite3_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

static bool execute(sqlite3 *db, const char *sql)
{
    return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK;
}

static sqlite3_stmt *prepare(sqlite3 *db, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(db, sql, -1, &statement, NULL);
    return statement;
}

/* Sets `refusal` if the file is sound but not ours to write. */
static bool adopt(sqlite3 *db, const char **refusal)
{
    g_autoptr(sqlite3_stmt) query =
        prepare(db, "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
                    " FROM pragma_application_id, pragma_user_version");
    if (!query || sqlite3_step(query) != SQLITE_ROW)
        return false;
    int application = sqlite3_column_int(query, 0), version = sqlite3_column_int(query, 1);
    bool blank = !application && !sqlite3_column_int(query, 2);
    sqlite3_reset(query);
    if (blank) {
        g_autofree char *sql =
            g_strdup_printf("PRAGMA application_id = %d; PRAGMA user_version = %d;\n%s",
                            HISTORY_APPLICATION_ID, HISTORY_VERSION, history_sql);
        return execute(db, sql);
    }
    if (application != HISTORY_APPLICATION_ID)
        *refusal = "it is not a history; name a new file";
    else if (version != HISTORY_VERSION)
        *refusal = "a newer ana wrote it; upgrade, or name a new file";
    return !*refusal;
}

static bool insert_run(sqlite3 *db, const HistoryRun *run)
{
    g_autoptr(sqlite3_stmt) insert = prepare(
        db, "INSERT INTO run (label, time, host, strict, status, verdict) VALUES (?,?,?,?,?,?)");
    if (!insert)
        return false;
    sqlite3_bind_text(insert, 1, g_utf8_make_valid(run->label, -1), -1, g_free);
    sqlite3_bind_int64(insert, 2, run->time);
    sqlite3_bind_text(insert, 3, g_utf8_make_valid(run->host, -1), -1, g_free);
    sqlite3_bind_int(insert, 4, run->strict);
    sqlite3_bind_int(insert, 5, run->status);
    sqlite3_bind_text(insert, 6, g_utf8_make_valid(run->verdict, -1), -1, g_free);
    return sqlite3_step(insert) == SQLITE_DONE;
}

static bool insert_cells(sqlite3 *db, const HistoryRun *run)
{
    g_autoptr(sqlite3_stmt) insert =
        prepare(db, "INSERT INTO cell (run, name, metric, acct, profile, error, range, advisory,"
                    " failed) VALUES (?,?,?,?,?,?,?,?,?)");
    if (!insert)
        return false;
    sqlite3_bind_int64(insert, 1, sqlite3_last_insert_rowid(db));
    for (const HistoryCell *cell = run->cells; cell != run->cells + run->cell_count; cell++) {
        sqlite3_bind_text(insert, 2, cell->name, -1, SQLITE_STATIC);
        sqlite3_bind_text(insert, 3, cell->metric, -1, SQLITE_STATIC);
        sqlite3_bind_double(insert, 4, cell->acct);
        sqlite3_bind_double(insert, 5, cell->profile);
        sqlite3_bind_double(insert, 6, cell->error);
        sqlite3_bind_double(insert, 7, cell->range);
        sqlite3_bind_int(insert, 8, cell->advisory);
        sqlite3_bind_int(insert, 9, cell->failed);
        sqlite3_step(insert);
        if (sqlite3_reset(insert) != SQLITE_OK)
            return false;
    }
    return true;
}

bool history_append(const char *path, const HistoryRun *run, GError **error)
{
    if (!output_check_trust(path, error))
        return false;
    /* As an absolute path, a name such as ":memory:" means no more to SQLite than any other. */
    g_autofree char *name = g_canonicalize_filename(path, NULL);
    g_autoptr(sqlite3) db = NULL;
    const char *refusal = NULL;
    /* Taking the write lock first puts writers in a queue, even those that find the file new. */
    bool appended = sqlite3_open(name, &db) == SQLITE_OK &&
                    sqlite3_busy_timeout(db, PATIENCE_MS) == SQLITE_OK &&
                    execute(db, "BEGIN IMMEDIATE") && adopt(db, &refusal) && insert_run(db, run) &&
                    (!run->cell_count || insert_cells(db, run)) && execute(db, "COMMIT");
    return appended || error_fail(error, "cannot add to the history %s: %s", path,
                                  refusal ? refusal : sqlite3_errmsg(db));
}
