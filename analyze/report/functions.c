#include "analyze/report/columns.h"
#include "analyze/report/summary.h"

#include <math.h>

/* How one function's value varies across the runs. */
typedef struct {
    double min, max, sum;
    Id max_run;
} Extent;

typedef struct {
    const Profile *profile;
    Table *table;
    MetricColumns *columns;
    Extent *extents[2]; /* exclusive and inclusive, by function; NULL for a single run */
    Id run_count;       /* of those that the filter leaves */
} Functions;

static void extent_add(Extent *extent, double value, Id run)
{
    bool first = !extent->max_run;
    extent->min = first ? value : fmin(extent->min, value);
    extent->sum += value;
    if (first || value > extent->max) {
        extent->max = value;
        extent->max_run = run;
    }
}

static void measure_extents(Functions *report, const Metric *metric)
{
    const Profile *profile = report->profile;
    g_autofree Id *keys = function_keys_new(profile);
    for (int inclusive = 0; inclusive <= 1; inclusive++)
        report->extents[inclusive] = g_new0(Extent, profile->function_count + 1);
    for (Id run = 1; run <= profile->run_count; run++) {
        if (!profile_selects_run(profile, run))
            continue;
        g_autoptr(Tally) tally = tally_new_of_run(profile, keys, profile->function_count, run);
        const Sums *sums = tally_sums(tally, metric);
        for (Id id = 0; id <= profile->function_count; id++) {
            extent_add(&report->extents[0][id], sums->exclusive[id], run);
            extent_add(&report->extents[1][id], sums->inclusive[id], run);
        }
        report->run_count++;
    }
}

static void add_extent_columns(Functions *report, const Metric *metric, bool show_inclusive)
{
    static const char *const statistics[] = {"min", "mean", "max"};
    for (int inclusive = 0; inclusive <= 1; inclusive++) {
        for (size_t i = 0; i < G_N_ELEMENTS(statistics); i++) {
            g_autofree char *prefix =
                g_strconcat(statistics[i], inclusive ? "_incl_" : "_excl_", NULL);
            TableColumn *column = metric_add_column(report->table, prefix, metric);
            column->heading = statistics[i];
            column->hidden = inclusive != show_inclusive;
        }
        TableColumn *rank =
            table_add_column(report->table, inclusive ? "max_incl_rank" : "max_excl_rank", CELL_ID);
        rank->heading = "at";
        rank->hidden = inclusive != show_inclusive;
    }
}

static void put_function(const Functions *report, Id id)
{
    const Function *function = &report->profile->functions[id];
    table_put_text(report->table, id ? function->name : NAME_TOTAL);
    metric_columns_put(report->columns, id);
    for (int inclusive = 0; inclusive <= 1 && report->extents[0]; inclusive++) {
        const Extent *extent = &report->extents[inclusive][id];
        table_put_number(report->table, extent->min);
        table_put_number(report->table, extent->sum / report->run_count);
        table_put_number(report->table, extent->max);
        table_put_number(report->table,
                         extent->max != 0 ? profile_rank(report->profile, extent->max_run) : NAN);
    }
    table_put_text(report->table, function->object_name);
    if (report->profile->naming.lines)
        table_put_text(report->table, function->file);
}

static void compare_runs(Functions *report, const Request *request)
{
    const Metric *metric = request_metric(request, NULL);
    const char *sort = request_value(request, "sort");
    bool inclusive = sort && strstr(sort, "incl_");
    measure_extents(report, metric);
    add_extent_columns(report, metric, inclusive);
    if (request->style.format == FORMAT_TEXT)
        table_add_note(report->table,
                       "min, mean, max: %s_%s across %u ranks; at: the rank of the max",
                       inclusive ? "incl" : "excl", metric->name, report->run_count);
}

static bool report_functions(Request *request, GError **error)
{
    const Profile *profile = request->profile;
    g_autoptr(Tally) tally = tally_new_by_function(profile);
    g_autoptr(Table) table = table_new();
    table->head = 1;
    table_add_column(table, "name", CELL_NAME);
    g_autoptr(MetricColumns) columns = metric_columns_new(request, table, tally, error);
    if (!columns)
        return false;
    Functions report = {.profile = profile, .table = table, .columns = columns};
    if (profile->run_count > 1)
        compare_runs(&report, request);
    table_add_column(table, "object", CELL_TEXT)->optional = true;
    if (profile->naming.lines)
        table_add_column(table, "file", CELL_TEXT)->optional = true;

    for (Id id = 0; id <= profile->function_count; id++)
        if (!id || tally_has(tally, id))
            put_function(&report, id);
    g_free(report.extents[0]);
    g_free(report.extents[1]);
    table_sort(table, 0);
    metric_columns_sort(columns);
    if (request->style.format == FORMAT_TEXT && !request_has(request, "functions"))
        table->title = summary_brief(request);
    return request_print(request, table, error);
}

const Report functions_report = {
    .option = {"functions", NULL, "Time and events by function (the default)"},
    .run = report_functions,
};
