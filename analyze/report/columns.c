#include "analyze/report/columns.h"

#include "format/counts.h"

#include <math.h>

typedef struct {
    const Metric *metric; /* NULL for a field that this experiment cannot fill */
    const Metric *divisor;
    bool inclusive;
} Source;

struct MetricColumns {
    Table *table;
    Tally *tally;
    GArray *sources;
    size_t main_column; /* exclusive; the inclusive one is next */
};

/* Scripts may rely on these fields whatever was recorded. */
static const char *const standard_metrics[] = {"cpu", "wall", "sync"};

TableColumn *metric_add_column(Table *table, const char *prefix, const Metric *metric)
{
    g_autofree char *field = g_strconcat(prefix, metric->name, NULL);
    TableColumn *column =
        table_add_column(table, field, metric->unit == UNIT_TIME ? CELL_SECONDS : CELL_COUNT);
    column->estimated = metric->scaled;
    return column;
}

void metric_note_scaling(Table *table, const Profile *profile)
{
    for (guint i = 0; i < profile->metrics->len; i++) {
        const Metric *metric = profile->metrics->pdata[i];
        if (metric->scaled && metric->of_event)
            table_add_note(table, "~ %s had a counter for only part of the time, and is scaled up",
                           metric->name);
    }
}

static void add_source(MetricColumns *columns, const Metric *metric, const Metric *divisor,
                       bool inclusive)
{
    g_array_append_vals(columns->sources, (&(Source){metric, divisor, inclusive}), 1);
}

/* rec samples page faults without being asked. */
static bool was_asked_for(const Metric *metric)
{
    return metric->of_event && !g_str_equal(metric->name, "page-faults");
}

/* Beside CPU time, text shows the user's events or else where the waiting is; beside wall time,
 * why. */
static bool is_shown_beside(const Profile *profile, const Metric *metric, const Metric *main,
                            bool inclusive)
{
    if (g_str_equal(main->name, "wall"))
        return inclusive && metric->unit == UNIT_TIME && !g_str_equal(metric->name, "cpu");
    if (!inclusive)
        return was_asked_for(metric)
                   ? metric->period || profile_total(profile, metric) != 0
                   : metric->of_event && profile_total(profile, metric->samples) != 0;
    for (guint i = 0; i < profile->metrics->len; i++)
        if (was_asked_for(profile->metrics->pdata[i]))
            return false;
    return g_str_equal(main->name, "cpu") && g_str_equal(metric->name, "wall");
}

static void add_metric(MetricColumns *columns, const Profile *profile, const Metric *metric,
                       const Metric *main)
{
    if (metric == main)
        columns->main_column = columns->table->columns->len;
    for (int inclusive = 0; inclusive <= 1; inclusive++) {
        TableColumn *column =
            metric_add_column(columns->table, inclusive ? "incl_" : "excl_", metric);
        column->total = metric == main ? profile_total(profile, metric) : 0;
        column->optional = metric != main;
        column->hidden = metric != main && !is_shown_beside(profile, metric, main, inclusive);
        add_source(columns, metric, NULL, inclusive);
    }
}

static void add_absent(MetricColumns *columns, const char *name)
{
    for (int inclusive = 0; inclusive <= 1; inclusive++) {
        g_autofree char *field = g_strconcat(inclusive ? "incl_" : "excl_", name, NULL);
        table_add_column(columns->table, field, CELL_SECONDS)->hidden = true;
        add_source(columns, NULL, NULL, inclusive);
    }
}

static void add_ratio(MetricColumns *columns, const Metric *metric, const Metric *divisor)
{
    const Ratio *ratio = ratio_of(metric->name, divisor->name);
    for (int inclusive = 0; ratio && inclusive <= 1; inclusive++) {
        g_autofree char *field = g_strconcat(inclusive ? "incl_" : "excl_", ratio->name, NULL);
        if (table_find_column(columns->table, field) >= 0)
            return;
        TableColumn *column =
            table_add_column(columns->table, field, ratio->is_share ? CELL_FRACTION : CELL_REAL);
        column->hidden = inclusive;
        column->optional = true;
        column->estimated = metric->scaled || divisor->scaled;
        add_source(columns, metric, divisor, inclusive);
    }
}

/* Text has no need of sums that it does not show. */
static void drop_hidden_sources(MetricColumns *columns, const char *sort)
{
    guint first = columns->table->columns->len - columns->sources->len;
    for (guint i = 0; i < columns->sources->len; i++) {
        const TableColumn *column = columns->table->columns->pdata[first + i];
        if (column->hidden && g_strcmp0(column->field, sort) != 0)
            g_array_index(columns->sources, Source, i) = (Source){0};
    }
}

MetricColumns *metric_columns_new(const Request *request, Table *table, Tally *tally,
                                  GError **error)
{
    const Profile *profile = request->profile;
    const Metric *main = request_metric(request, error);
    if (!main)
        return NULL;
    MetricColumns *columns = g_new(MetricColumns, 1);
    *columns = (MetricColumns){table, tally, g_array_new(FALSE, FALSE, sizeof(Source)), 0};
    for (guint i = 0; i < profile->metrics->len; i++)
        add_metric(columns, profile, profile->metrics->pdata[i], main);
    for (size_t i = 0; i < G_N_ELEMENTS(standard_metrics); i++)
        if (!profile_metric(profile, standard_metrics[i], NULL))
            add_absent(columns, standard_metrics[i]);
    for (guint i = 0; i < profile->metrics->len; i++)
        for (guint j = 0; j < profile->metrics->len; j++)
            add_ratio(columns, profile->metrics->pdata[i], profile->metrics->pdata[j]);
    metric_note_scaling(table, profile);
    if (request->style.format == FORMAT_TEXT)
        drop_hidden_sources(columns, request_value(request, "sort"));
    return columns;
}

void metric_columns_free(MetricColumns *columns)
{
    if (!columns)
        return;
    g_array_unref(columns->sources);
    g_free(columns);
}

static double sum_of(Tally *tally, const Metric *metric, bool inclusive, Id key)
{
    const Sums *sums = tally_sums(tally, metric);
    return (inclusive ? sums->inclusive : sums->exclusive)[key];
}

void metric_columns_put_from(const MetricColumns *columns, Tally *tally, Id key)
{
    for (guint i = 0; i < columns->sources->len; i++) {
        const Source *source = &g_array_index(columns->sources, Source, i);
        double value = source->metric ? sum_of(tally, source->metric, source->inclusive, key) : NAN;
        if (source->divisor)
            value /= sum_of(tally, source->divisor, source->inclusive, key);
        table_put_number(columns->table, value);
    }
}

void metric_columns_put(const MetricColumns *columns, Id key)
{
    metric_columns_put_from(columns, columns->tally, key);
}

void metric_columns_sort(const MetricColumns *columns)
{
    table_sort(columns->table, columns->main_column + 1);
    table_sort(columns->table, columns->main_column);
}
