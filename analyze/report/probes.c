/* --probes: what each counter counted inside the functions that rec --probe watched. */
#include "analyze/report.h"

#include <inttypes.h>

static uint64_t returned(const ProbeRow *row)
{
    return row->calls - MIN(row->unreturned, row->calls);
}

static void add_row(ProbeRow *sum, const ProbeRow *row)
{
    if (returned(row))
        sum->min = returned(sum) ? MIN(sum->min, row->min) : row->min;
    sum->max = MAX(sum->max, row->max);
    sum->total += row->total;
    sum->calls += row->calls;
    sum->unreturned += row->unreturned;
}

static const char *object_name(const ProbeRow *row)
{
    const char *slash = strrchr(row->object, '/');
    return slash ? slash + 1 : row->object;
}

/* One row for each function and counter, over all runs. */
static GPtrArray *merge_rows(const Profile *profile)
{
    const ProbeRow *rows = experiment_rows(profile->experiment, TABLE_PROBE);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GPtrArray *sums = g_ptr_array_new_with_free_func(g_free);
    for (Id id = 1; id <= experiment_count(profile->experiment, TABLE_PROBE); id++) {
        const ProbeRow *row = &rows[id];
        char *key = g_strjoin("\n", row->function, object_name(row),
                              profile->events[row->event].name, NULL);
        ProbeRow *sum = g_hash_table_lookup(seen, key);
        if (sum)
            add_row(sum, row);
        else
            g_ptr_array_add(sums, sum = g_memdup2(row, sizeof *row));
        g_hash_table_insert(seen, key, sum);
    }
    return sums;
}

static void put_row(Table *table, const Profile *profile, const ProbeRow *row)
{
    table_put_text(table, row->function);
    table_put_text(table, profile->events[row->event].name);
    table_put_integer(table, row->calls);
    table_put_integer(table, row->total);
    if (returned(row)) {
        table_put_integer(table, row->min);
        table_put_integer(table, row->max);
    } else {
        table_put_none(table);
        table_put_none(table);
    }
    table_put_integer(table, row->unreturned);
    table_put_text(table, object_name(row));
}

static uint64_t count_lost(const Experiment *experiment)
{
    const LossRow *losses = experiment_rows(experiment, TABLE_LOSS);
    uint64_t lost = 0;
    for (Id id = 1; id <= experiment_count(experiment, TABLE_LOSS); id++)
        lost += losses[id].count;
    return lost;
}

static bool report_probes(Request *request, GError **error)
{
    const Profile *profile = request->profile;
    g_autoptr(GPtrArray) rows = merge_rows(profile);
    if (!rows->len)
        return error_fail(error, "the experiment has no probes; record with rec --probe FUNC");
    if (profile->filtered)
        return error_usage(error, "--probes has totals for the whole run, and takes no filter");
    bool all_returned = true;
    for (guint i = 0; i < rows->len; i++)
        all_returned &= !((const ProbeRow *)rows->pdata[i])->unreturned;

    g_autoptr(Table) table = table_new();
    table->whole = true;
    table_add_column(table, "function", CELL_TEXT);
    table_add_column(table, "counter", CELL_TEXT);
    table_add_column(table, "calls", CELL_COUNT);
    table_add_column(table, "total", CELL_COUNT);
    table_add_column(table, "min", CELL_COUNT);
    table_add_column(table, "max", CELL_COUNT);
    table_add_column(table, "unreturned", CELL_COUNT)->hidden = all_returned;
    table_add_column(table, "object", CELL_TEXT)->optional = true;
    for (guint i = 0; i < rows->len; i++)
        put_row(table, profile, rows->pdata[i]);

    if (!all_returned)
        table_add_note(table, "Calls that never returned are in calls, but not in total, min or "
                              "max.");
    uint64_t lost = count_lost(profile->experiment);
    if (lost)
        table_add_note(table, "%" PRIu64 " records were lost, so calls are missing.", lost);
    return request_print(request, table, error);
}

const Report probes_report = {
    .option = {"probes", NULL, "calls and counts of the functions that rec --probe watched"},
    .flags = REPORT_NO_INLINES,
    .mode = "probe",
    .run = report_probes,
};
