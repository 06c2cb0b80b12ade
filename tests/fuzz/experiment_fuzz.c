/* Any bytes as an experiment, through the reader, the merger, the model and the reports. */
#include "analyze/request.h"
#include "format/columns.h"

#include <sqlite3.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    CHOICE_OFFSET = 51, /* in SQLite's header: the suggested cache size, which ana overrides */
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

static const char *const reports[] = {
    "--functions",
    "--summary --format json",
    "--tree",
    "--tree --bottom-up",
    "--callers main",
    "--lines",
    "--objects --format csv",
    "--threads --interval 1",
    "--marks",
    "--counters --per-thread",
    "--segments",
    "--export folded --time 0.001,",
    "--export table",
    "--export pprof",
    "--export firefox",
    "COPY",
    "--diff COPY",
};

static char *random_change(GRand *random)
{
    static const char *const values[] = {
        "0",    "1",  "2",       "3",     "7",    "-1",    "id",         "id - 1",
        "NULL", "''", "x'1bff'", "65535", "4e18", "-4e18", "2147483647", "1e-300",
    };
    const TableLayout *table = table_layout(g_rand_int_range(random, 0, TABLE_COUNT));
    const Column *column = &table->columns[g_rand_int(random) % table->column_count];
    g_autofree char *names = table_layout_names(table);
    int step = g_rand_int_range(random, 1, 9);
    switch (g_rand_int_range(random, 0, 8)) {
    case 0:
        return g_strdup_printf("DELETE FROM %s WHERE id >= %d", table->name, step);
    case 1:
        return g_strdup_printf("INSERT INTO %s (%s) SELECT %s FROM %s LIMIT %d", table->name, names,
                               names, table->name, step);
    default:
        return g_strdup_printf("UPDATE %s SET [%s] = %s WHERE id %% %d = 0", table->name,
                               column->name, values[g_rand_int(random) % G_N_ELEMENTS(values)],
                               step);
    }
}

/* SQLite refuses most changed bytes before our code sees them, so most changes are made in SQL. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autofree char *change = random_change(random);
    sqlite3 *db;
    sqlite3_open(":memory:", &db);
    sqlite3_deserialize(db, "main", data, (sqlite3_int64)size, (sqlite3_int64)room, 0);
    sqlite3_int64 changed_size = 0;
    if (seed % 4 && sqlite3_exec(db, change, NULL, NULL, NULL) == SQLITE_OK)
        sqlite3_serialize(db, "main", &changed_size, SQLITE_SERIALIZE_NOCOPY);
    sqlite3_close(db);
    if (!changed_size)
        return LLVMFuzzerMutate(data, size, room);
    data[CHOICE_OFFSET] = (uint8_t)g_rand_int(random);
    return (size_t)changed_size;
}

static void ignore(G_GNUC_UNUSED const char *domain, G_GNUC_UNUSED GLogLevelFlags level,
                   G_GNUC_UNUSED const char *message, G_GNUC_UNUSED void *data)
{
}

static char *file_of(const uint8_t *data, size_t size)
{
    char *path;
    int fd = g_file_open_tmp(NULL, &path, NULL);
    if (fd < 0 || write(fd, data, size) != (ssize_t)size)
        abort();
    close(fd);
    return path;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_log_set_default_handler(ignore, NULL);
    const char *report =
        reports[size > CHOICE_OFFSET ? data[CHOICE_OFFSET] % G_N_ELEMENTS(reports) : 0];
    g_autofree char *path = file_of(data, size);
    g_autofree char *copy = strstr(report, "COPY") ? file_of(data, size) : NULL;
    g_autoptr(GString) command = g_string_new(NULL);
    g_string_printf(command, "ana --no-inline --memory 1e6 -o /dev/null %s %s", path, report);
    if (copy)
        g_string_replace(command, "COPY", copy, 1);

    g_auto(GStrv) arguments = g_strsplit(command->str, " ", -1);
    g_autoptr(CommandLine) line = command_line_parse(arguments, NULL);
    int exit_code;
    g_autoptr(GError) error = NULL;
    request_run(line, &exit_code, &error);
    unlink(path);
    if (copy)
        unlink(copy);
    return 0;
}
