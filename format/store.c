#include "format/store.h"

#include "format/columns.h"
#include "format/embed.h"

#include <errno.h>
#include <sqlite3.h>

EMBED_FILE(schema_sql, "format/schema.sql");

enum {
    BULK_ROWS = 64, /* running a statement costs several times as much as one more row in it */
    READER_PATIENCE_MS = 5000,
    READER_POLL_MS = 10,
};

typedef enum {
    INSERT_ONE,
    INSERT_BULK,
    REPLACE_ONE,
    STATEMENT_KINDS,
} StatementKind;

struct Store {
    char *path;
    sqlite3 *db;
    sqlite3_stmt *statements[TABLE_COUNT][STATEMENT_KINDS]; /* prepared on first use */
};

static bool store_fail(Store *store, GError **error)
{
    int code = sqlite3_errcode(store->db), cause = sqlite3_system_errno(store->db);
    bool from_system = (code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && cause;
    if (code == SQLITE_FULL || (from_system && (cause == ENOSPC || cause == EDQUOT)))
        return error_fail(error,
                          "cannot write %s: the disk is full; free some space, or name another "
                          "place with -o",
                          store->path);
    return error_fail(error, "cannot write %s: %s", store->path,
                      from_system ? g_strerror(cause) : sqlite3_errmsg(store->db));
}

static bool store_run(Store *store, const char *sql, GError **error)
{
    return sqlite3_exec(store->db, sql, NULL, NULL, NULL) == SQLITE_OK || store_fail(store, error);
}

static Store *store_open(const char *path, const char *name, GError **error)
{
    g_autoptr(Store) store = g_new0(Store, 1);
    store->path = g_strdup(path);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(name, &store->db, flags, NULL) != SQLITE_OK) {
        store_fail(store, error);
        return NULL;
    }
    sqlite3_busy_timeout(store->db, READER_PATIENCE_MS);

    /* A killed process loses nothing that it has written, so there is no need to sync. With a
     * checkpoint after each commit, the file is of use even to someone who copies it alone. */
    if (!store_run(store,
                   "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY;"
                   "PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 1",
                   error))
        return NULL;
    bool seeded = sqlite3_exec(store->db, "SELECT id FROM run", NULL, NULL, NULL) == SQLITE_OK;
    g_autofree char *sql =
        g_strdup_printf("BEGIN; PRAGMA application_id = %d; PRAGMA user_version = %d;\n%s\nCOMMIT",
                        EXPERIMENT_APPLICATION_ID, EXPERIMENT_VERSION, schema_sql);
    return seeded || store_run(store, sql, error) ? g_steal_pointer(&store) : NULL;
}

Store *store_new(const char *path, GError **error)
{
    /* SQLite gives a meaning of its own to relative names such as "file:x" and ":memory:". */
    g_autofree char *name = g_strconcat(g_path_is_absolute(path) ? "" : "./", path, NULL);
    return store_open(path, name, error);
}

GBytes *store_seed(const RunRow *run, GError **error)
{
    g_autoptr(Store) store = store_open("an experiment", ":memory:", error);
    if (!store || !store_append(store, TABLE_RUN, run, 1, error))
        return NULL;
    sqlite3_int64 size = 0;
    void *bytes = sqlite3_serialize(store->db, "main", &size, 0);
    return g_bytes_new_with_free_func(bytes, (size_t)size, sqlite3_free, bytes);
}

static char *statement_sql(const TableLayout *layout, StatementKind kind)
{
    bool replace = kind == REPLACE_ONE;
    g_autofree char *names = table_layout_names(layout);
    GString *sql = g_string_new(NULL);
    /* OR FAIL spares the journal that undoing one statement would need. */
    g_string_printf(sql, "INSERT OR %s INTO [%s](%s%s) VALUES", replace ? "REPLACE" : "FAIL",
                    layout->name, names, replace ? ",id" : "");
    for (int row = 0; row < (kind == INSERT_BULK ? BULK_ROWS : 1); row++) {
        g_string_append(sql, row ? ",(?" : "(?");
        for (size_t i = 1; i < layout->column_count + replace; i++)
            g_string_append(sql, ",?");
        g_string_append_c(sql, ')');
    }
    return g_string_free(sql, FALSE);
}

static sqlite3_stmt *store_statement(Store *store, TableId table, StatementKind kind)
{
    sqlite3_stmt **statement = &store->statements[table][kind];
    if (!*statement) {
        g_autofree char *sql = statement_sql(table_layout(table), kind);
        sqlite3_prepare_v3(store->db, sql, -1, SQLITE_PREPARE_PERSISTENT, statement, NULL);
    }
    return *statement;
}

static void bind_column(sqlite3_stmt *statement, int index, const Column *column, const void *row)
{
    const void *field = (const char *)row + column->offset;
    if (column_is_text(column)) {
        sqlite3_bind_text(statement, index, *(const char *const *)field, -1, SQLITE_STATIC);
    } else if (column->type == COLUMN_BLOB) {
        const Blob *blob = field;
        sqlite3_bind_blob64(statement, index, blob->data, blob->size, SQLITE_STATIC);
    } else if (column->type == COLUMN_REAL) {
        sqlite3_bind_double(statement, index, *(const double *)field);
    } else if (column->type == COLUMN_OPTIONAL_ID && !*(const Id *)field) {
        sqlite3_bind_null(statement, index);
    } else {
        sqlite3_bind_int64(statement, index, column_get_integer(column, row));
    }
}

/* Binds the rows to the statement's first parameters, and runs it. */
static bool run_with_rows(sqlite3_stmt *statement, const TableLayout *layout, const char *rows,
                          size_t count)
{
    int index = 1;
    for (size_t row = 0; row < count; row++)
        for (size_t i = 0; i < layout->column_count; i++)
            bind_column(statement, index++, &layout->columns[i], rows + row * layout->row_size);
    sqlite3_step(statement);
    return sqlite3_reset(statement) == SQLITE_OK;
}

bool store_begin(Store *store, GError **error)
{
    return store_run(store, "BEGIN", error);
}

bool store_append(Store *store, TableId table, const void *rows, size_t count, GError **error)
{
    const TableLayout *layout = table_layout(table);
    for (size_t done = 0; done < count;) {
        bool bulk = count - done >= BULK_ROWS;
        size_t step = bulk ? BULK_ROWS : 1;
        sqlite3_stmt *insert = store_statement(store, table, bulk ? INSERT_BULK : INSERT_ONE);
        const char *next = (const char *)rows + done * layout->row_size;
        if (!insert || !run_with_rows(insert, layout, next, step))
            return store_fail(store, error);
        done += step;
    }
    return true;
}

bool store_replace(Store *store, TableId table, Id id, const void *row, GError **error)
{
    const TableLayout *layout = table_layout(table);
    sqlite3_stmt *replace = store_statement(store, table, REPLACE_ONE);
    if (!replace)
        return store_fail(store, error);
    sqlite3_bind_int64(replace, (int)layout->column_count + 1, id);
    return run_with_rows(replace, layout, row, 1) || store_fail(store, error);
}

bool store_commit(Store *store, GError **error)
{
    return store_run(store, "COMMIT", error);
}

bool store_charge_switches(Store *store, Id source, int64_t cost, GError **error)
{
    g_autofree char *waits =
        g_strdup_printf("hits AND event IN (SELECT id FROM event WHERE role > %d)", ROLE_RUNNING);
    g_autofree char *part = g_strdup_printf("min(weight, hits * %" G_GINT64_FORMAT ")", cost);
    g_autofree char *sql = g_strdup_printf(
        "UPDATE sample SET weight = weight - (SELECT coalesce(sum(%2$s), 0) FROM sample WHERE "
        "%1$s) WHERE id = %3$u;"
        "INSERT INTO sample(time, weight, thread, event, stack, cpu, hits) SELECT time, %2$s, "
        "thread,"
        " (SELECT event FROM sample WHERE id = %3$u), stack, cpu, 0 FROM sample WHERE %1$s;"
        "UPDATE sample SET weight = weight - %2$s WHERE %1$s",
        waits, part, source);
    return store_run(store, sql, error);
}

bool store_finish(Store *store, GError **error)
{
    /* Leaving WAL mode needs the file to itself, and does not call the busy handler. */
    for (int waited = 0; waited < READER_PATIENCE_MS; waited += READER_POLL_MS) {
        int code = sqlite3_exec(store->db, "PRAGMA journal_mode = MEMORY", NULL, NULL, NULL);
        if (code != SQLITE_BUSY)
            return code == SQLITE_OK || store_fail(store, error);
        sqlite3_sleep(READER_POLL_MS);
    }
    /* Someone keeps the file open. It is complete, and the log stays beside it. */
    return store_run(store, "PRAGMA wal_checkpoint", error);
}

void store_free(Store *store)
{
    if (!store)
        return;
    for (TableId table = 0; table < TABLE_COUNT; table++)
        for (StatementKind kind = 0; kind < STATEMENT_KINDS; kind++)
            sqlite3_finalize(store->statements[table][kind]);
    sqlite3_close(store->db);
    g_free(store->path);
    g_free(store);
}
