#include "format/database.h"

#include "format/experiment.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    JOURNAL_OFFSET = 18, /* in SQLite's header */
    JOURNAL_IS_WAL = 2,
    APPLICATION_ID_OFFSET = 68,
    HEADER_SIZE = 100,
    XINFO_HIDDEN = 6, /* a column of PRAGMA table_xinfo */
    WRITER_PATIENCE_MS = 3000,
    MAX_VALUE_SIZE = 1 << 28,
    MAX_SQL_SIZE = 1 << 16,
};

static bool read_header(const char *path, char header[HEADER_SIZE])
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return false;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool whole = read(fd, header, HEADER_SIZE) == HEADER_SIZE;
    close(fd);
    return whole && memcmp(header, "SQLite format 3", sizeof "SQLite format 3") == 0;
}

bool experiment_is_at(const char *path)
{
    char header[HEADER_SIZE];
    uint32_t id = GUINT32_TO_BE(EXPERIMENT_APPLICATION_ID);
    return read_header(path, header) && memcmp(header + APPLICATION_ID_OFFSET, &id, sizeof id) == 0;
}

bool database_damaged(const Database *database, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return error_fail(error, "%s is damaged or cut short: %s; copy or record it again",
                      database->path, cause);
}

static bool not_an_experiment(const char *path, const char *why, GError **error)
{
    return error_fail(error, "%s is not an experiment%s; make one with: rec -- COMMAND", path, why);
}

static bool database_fail(const Database *database, GError **error)
{
    switch (sqlite3_errcode(database->db)) {
    case SQLITE_NOTADB:
        return not_an_experiment(database->path, "", error);
    case SQLITE_CORRUPT:
    case SQLITE_ERROR:
    case SQLITE_TOOBIG:
        return database_damaged(database, error, "%s", sqlite3_errmsg(database->db));
    default:
        return error_fail(error, "cannot read %s: %s", database->path,
                          sqlite3_errmsg(database->db));
    }
}

bool database_query(Database *database, const char *sql, int64_t *value, GError **error)
{
    sqlite3_stmt *statement;
    if (sqlite3_prepare_v2(database->db, sql, -1, &statement, NULL) != SQLITE_OK)
        return database_fail(database, error);
    *value = sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
    return sqlite3_finalize(statement) == SQLITE_OK || database_fail(database, error);
}

/* Merely asking for a view's columns expands it, which nested views can make endless. */
static bool check_not_view(Database *database, const char *name, GError **error)
{
    g_autofree char *sql = g_strdup_printf(
        "SELECT 1 FROM sqlite_schema WHERE name LIKE '%s' AND type NOT LIKE 'table'", name);
    int64_t other;
    return database_query(database, sql, &other, error) &&
           (!other || database_damaged(database, error, "%s is not a table", name));
}

bool database_check_table(Database *database, const char *name, bool *present, GError **error)
{
    if (!check_not_view(database, name, error))
        return false;
    g_autofree char *sql = g_strdup_printf("PRAGMA table_xinfo('%s')", name);
    sqlite3_stmt *columns;
    if (sqlite3_prepare_v2(database->db, sql, -1, &columns, NULL) != SQLITE_OK)
        return database_fail(database, error);
    bool computed = false;
    for (*present = false; sqlite3_step(columns) == SQLITE_ROW; *present = true)
        computed |= sqlite3_column_int(columns, XINFO_HIDDEN) != 0;
    if (sqlite3_finalize(columns) != SQLITE_OK)
        return database_fail(database, error);
    return !computed || database_damaged(database, error, "table %s has a computed column", name);
}

static bool check_file(const char *path, struct stat *file, GError **error)
{
    if (stat(path, file) != 0 || access(path, R_OK) != 0)
        return error_fail(error, "cannot read %s: %s", path, g_strerror(errno));
    if (!S_ISREG(file->st_mode))
        return not_an_experiment(path, S_ISDIR(file->st_mode) ? ", but a folder" : " file", error);
    return file->st_size || not_an_experiment(path, ": it is empty", error);
}

typedef enum {
    SIDE_NONE,
    SIDE_OWN,
    SIDE_FOREIGN, /* a pipe, a link or another user's file */
} Side;

static Side side_file(const char *path, const char *suffix, uid_t owner)
{
    g_autofree char *real = realpath(path, NULL);
    g_autofree char *name = g_strconcat(real ? real : path, suffix, NULL);
    struct stat file;
    if (lstat(name, &file) != 0)
        return SIDE_NONE;
    return S_ISREG(file.st_mode) && file.st_uid == owner ? SIDE_OWN : SIDE_FOREIGN;
}

/* Whether to keep SQLite from the side files. It would lay an earlier recording's log over a file
 * that has since taken the name, wait for ever on a pipe, and make side files that are missing. */
static bool must_read_alone(Database *database, uid_t owner)
{
    /* A writer changes the header before it makes the log, so look at them the other way round. */
    Side log = side_file(database->path, "-wal", owner);
    char header[HEADER_SIZE];
    bool logs = read_header(database->path, header) && header[JOURNAL_OFFSET] == JOURNAL_IS_WAL;
    if (side_file(database->path, "-journal", owner) == SIDE_FOREIGN ||
        side_file(database->path, "-shm", owner) == SIDE_FOREIGN)
        return true;
    database->logged = logs && log == SIDE_OWN;
    return logs ? !database->logged : log != SIDE_NONE;
}

/* Leaves no way for the file to have code of its own run. */
static void distrust(sqlite3 *db)
{
    sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    sqlite3_drop_modules(db, NULL);
    sqlite3_limit(db, SQLITE_LIMIT_LENGTH, MAX_VALUE_SIZE);
    sqlite3_limit(db, SQLITE_LIMIT_SQL_LENGTH, MAX_SQL_SIZE);
}

static int database_connect(Database *database, int mode, const char *parameters)
{
    g_autofree char *name = g_uri_escape_string(database->path, NULL, FALSE);
    g_autofree char *uri = g_strdup_printf(
        "file:%s%s%s", g_path_is_absolute(database->path) ? "" : "./", name, parameters);
    sqlite3_close(database->db);
    int flags = mode | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
    int code = sqlite3_open_v2(uri, &database->db, flags, NULL);
    if (code == SQLITE_OK)
        distrust(database->db);
    return code;
}

static int database_begin(Database *database, bool alone)
{
    int code = database_connect(database, SQLITE_OPEN_READONLY, alone ? "?immutable=1" : "");
    if (code != SQLITE_OK)
        return code;
    sqlite3_busy_timeout(database->db, WRITER_PATIENCE_MS);
    /* Each page is read once, so a cache would only cost memory. */
    return sqlite3_exec(database->db,
                        "PRAGMA cell_size_check = ON; PRAGMA cache_size = 16;"
                        "BEGIN; PRAGMA schema_version",
                        NULL, NULL, NULL);
}

bool database_init(Database *database, const char *path, GError **error)
{
    *database = (Database){.path = path};
    struct stat file;
    if (!check_file(path, &file, error))
        return false;
    database->ours = file.st_uid == geteuid();
    int code = database_begin(database, must_read_alone(database, file.st_uid));
    /* The log needs an index, which we may be unable to read or to make. */
    if (code == SQLITE_CANTOPEN || code == SQLITE_READONLY)
        code = database_begin(database, true);
    if (code != SQLITE_OK)
        return database_fail(database, error);

    int64_t application, version, pages, page_size;
    if (!database_query(database, "PRAGMA application_id", &application, error) ||
        !database_query(database, "PRAGMA user_version", &version, error) ||
        !database_query(database, "PRAGMA page_count", &pages, error) ||
        !database_query(database, "PRAGMA page_size", &page_size, error))
        return false;
    if (pages <= 1)
        return not_an_experiment(path, ": it is empty", error);
    if (application != EXPERIMENT_APPLICATION_ID || version < 1)
        return not_an_experiment(path, ", but some other SQLite database", error);
    if (version > EXPERIMENT_VERSION)
        return error_fail(error,
                          "%s has format version %" G_GINT64_FORMAT ", and this ana reads up to "
                          "version %d; use a newer ana",
                          path, version, EXPERIMENT_VERSION);
    database->version = (int)version;
    database->size = pages * page_size;
    return true;
}

void database_fold_log(Database *database)
{
    if (database->logged && database->ours &&
        database_connect(database, SQLITE_OPEN_READWRITE, "") == SQLITE_OK)
        sqlite3_exec(database->db, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL);
}

void database_clear(Database *database)
{
    sqlite3_close(g_steal_pointer(&database->db));
}
