#include "format/columns.h"
#include "format/database.h"
#include "format/experiment.h"

#include <math.h>

/* Times and weights below this can be added and subtracted without overflow. */
#define MAX_MAGNITUDE (INT64_C(1) << 62)
#define MAX_REAL 1e15
#define LARGE_FILE (1 << 20)

typedef struct {
    Database database;
    Experiment *experiment;
    TableId table;
    const TableLayout *layout;
    int64_t bytes_left;      /* a crafted file can yield the same large value over and over */
    Id highest[TABLE_COUNT]; /* id that anything refers to */
} Reader;

static const char *reader_keep(Reader *reader, const char *data, int size)
{
    reader->bytes_left -= size;
    if (reader->bytes_left < 0)
        return NULL;
    return g_string_chunk_insert_len(reader->experiment->bytes, data ? data : "", size);
}

static bool read_bytes(Reader *reader, const Column *column, sqlite3_value *value, void *field)
{
    const char *data = sqlite3_value_blob(value);
    int size = sqlite3_value_bytes(value);
    const char *copy = reader_keep(reader, data, size);
    if (!copy)
        return false;
    if (column->type == COLUMN_BLOB) {
        *(Blob *)field = (Blob){(const uint8_t *)copy, (size_t)size};
        return true;
    }
    if (column->type == COLUMN_TEXT && !g_utf8_validate(copy, -1, NULL)) {
        g_autofree char *valid = g_utf8_make_valid(copy, -1);
        copy = g_string_chunk_insert(reader->experiment->bytes, valid);
    }
    *(const char **)field = copy;
    return true;
}

static bool read_id(Reader *reader, const Column *column, int64_t id, Id *field)
{
    int64_t last = column->target == reader->table
                       ? experiment_count(reader->experiment, reader->table) - 1
                       : EXPERIMENT_MAX_ROWS;
    *field = (Id)id;
    reader->highest[column->target] = MAX(reader->highest[column->target], *field);
    return id >= (column->type == COLUMN_ID) && id <= last;
}

static bool read_column(Reader *reader, const Column *column, sqlite3_value *value, char *row)
{
    void *field = row + column->offset;
    if (column->type == COLUMN_REAL) {
        *(double *)field = sqlite3_value_double(value);
        return fabs(*(double *)field) <= MAX_REAL;
    }
    if (column_is_text(column) || column->type == COLUMN_BLOB)
        return read_bytes(reader, column, value, field);

    /* SQLite reads text as 0, which is rare enough to be worth a second look. */
    int64_t number = sqlite3_value_int64(value);
    if (!number &&
        (sqlite3_value_type(value) == SQLITE_TEXT || sqlite3_value_type(value) == SQLITE_BLOB))
        return false;
    if (column_is_id(column))
        return read_id(reader, column, number, field);
    if (column->type == COLUMN_SIGNED && (number <= -MAX_MAGNITUDE || number >= MAX_MAGNITUDE))
        return false;
    return column_set_integer(column, row, number);
}

static void refuse(sqlite3_context *context, const Reader *reader, const char *column)
{
    g_autofree char *message = g_strdup_printf("row %u of table %s has an impossible %s",
                                               experiment_count(reader->experiment, reader->table),
                                               reader->layout->name, column);
    sqlite3_result_error(context, message, -1);
}

/* Rows arrive as the arguments of an aggregate function, which takes half the time that stepping
 * through them does. The first is the id. */
static void take_row(sqlite3_context *context, int count, sqlite3_value **values)
{
    Reader *reader = sqlite3_user_data(context);
    char *row = experiment_append(reader->experiment, reader->table);
    Id id = experiment_count(reader->experiment, reader->table);
    if (sqlite3_value_int64(values[0]) != id || id > EXPERIMENT_MAX_ROWS) {
        refuse(context, reader, "id");
        return;
    }
    for (int i = 1; i < count; i++) {
        const Column *column = &reader->layout->columns[i - 1];
        if (!read_column(reader, column, values[i], row)) {
            refuse(context, reader, column->name);
            return;
        }
    }
}

static void finish_rows(sqlite3_context *context)
{
    sqlite3_result_null(context);
}

/* The select list that gives today's columns from a file of any version. When the format changes,
 * this is where an older file's missing or reshaped columns get their expressions. */
static char *columns_at_version(const TableLayout *layout, int version)
{
    g_assert(version == EXPERIMENT_VERSION);
    return table_layout_names(layout);
}

static bool read_table(Reader *reader, TableId table, GError **error)
{
    Database *database = &reader->database;
    const TableLayout *layout = table_layout(table);
    reader->table = table;
    reader->layout = layout;

    bool present;
    if (!database_check_table(database, layout->name, &present, error))
        return false;
    if (!present && table > TABLE_SAMPLE)
        return true;

    int64_t nothing;
    g_autofree char *columns = columns_at_version(layout, database->version);
    g_autofree char *select =
        g_strdup_printf("SELECT take_row(rowid,%s) FROM [%s] NOT INDEXED", columns, layout->name);
    return database_query(database, select, &nothing, error);
}

static bool check_depth(const Reader *reader, GError **error)
{
    const StackRow *stacks = experiment_rows(reader->experiment, TABLE_STACK);
    Id count = experiment_count(reader->experiment, TABLE_STACK);
    g_autofree uint16_t *callers = g_new(uint16_t, count + 1);
    G_STATIC_ASSERT(EXPERIMENT_MAX_DEPTH == UINT16_MAX + 1);
    for (Id id = 1; id <= count; id++) {
        unsigned above = stacks[id].parent ? callers[stacks[id].parent] + 1 : 0;
        if (above >= EXPERIMENT_MAX_DEPTH)
            return database_damaged(&reader->database, error, "stack %u is impossibly deep", id);
        callers[id] = (uint16_t)above;
    }
    return true;
}

static bool check_rows(const Reader *reader, GError **error)
{
    for (TableId table = 0; table < TABLE_COUNT; table++)
        if (reader->highest[table] > experiment_count(reader->experiment, table))
            return database_damaged(&reader->database, error, "row %u of table %s is missing",
                                    reader->highest[table], table_layout(table)->name);
    if (experiment_count(reader->experiment, TABLE_RUN) > 1)
        return database_damaged(&reader->database, error, "it has more than one run");
    if (experiment_count(reader->experiment, TABLE_EVENT) > EXPERIMENT_MAX_EVENTS)
        return database_damaged(&reader->database, error, "it has impossibly many events");
    return check_depth(reader, error);
}

static void reader_begin(Reader *reader)
{
    reader->bytes_left = reader->database.size;
    sqlite3_create_function(reader->database.db, "take_row", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                            reader, NULL, take_row, finish_rows);
}

/* Runs on a thread, with a connection of its own. Returns an error, or NULL. */
static void *read_samples(void *data)
{
    Reader *reader = data;
    GError *error = NULL;
    if (database_init(&reader->database, reader->database.path, &error)) {
        reader_begin(reader);
        read_table(reader, TABLE_SAMPLE, &error);
    }
    return error;
}

/* The samples are about half of a file. Two connections see the same rows unless it has a log. */
static GThread *start_reading_samples(Reader *second, const Database *first)
{
    g_autofree char *log = g_strconcat(first->path, "-wal", NULL);
    if (first->size < LARGE_FILE || g_file_test(log, G_FILE_TEST_EXISTS))
        return NULL;
    second->database.path = first->path;
    return g_thread_try_new("samples", read_samples, second, NULL);
}

static bool read_tables(Reader *reader, GError **error)
{
    Reader second = {.experiment = reader->experiment};
    GThread *thread = start_reading_samples(&second, &reader->database);
    reader_begin(reader);
    bool read = true;
    for (TableId table = 0; read && table < TABLE_COUNT; table++)
        read = (thread && table == TABLE_SAMPLE) || read_table(reader, table, error);

    g_autoptr(GError) failure = thread ? g_thread_join(thread) : NULL;
    database_clear(&second.database);
    if (read && failure) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    for (TableId table = 0; table < TABLE_COUNT; table++)
        reader->highest[table] = MAX(reader->highest[table], second.highest[table]);
    return read && check_rows(reader, error);
}

Experiment *experiment_read(const char *path, GError **error)
{
    g_autoptr(Experiment) experiment = experiment_new();
    Reader reader = {.experiment = experiment};
    bool read = database_init(&reader.database, path, error) && read_tables(&reader, error);
    const RunRow *runs = experiment_rows(experiment, TABLE_RUN);
    if (read && g_str_equal(runs[experiment_count(experiment, TABLE_RUN)].host, g_get_host_name()))
        database_fold_log(&reader.database);
    database_clear(&reader.database);
    if (!read)
        return NULL;
    /* rec was killed before its first commit. */
    if (!experiment_count(experiment, TABLE_RUN))
        ((RunRow *)experiment_append(experiment, TABLE_RUN))->rank = -1;
    experiment_end_run(experiment, path);
    return g_steal_pointer(&experiment);
}
