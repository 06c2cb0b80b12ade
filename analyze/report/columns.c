#include "analyze/report/columns.h"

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

static const struct {
    const char *name, *event, *divisor;
    CellType type;
} ratios[] = {
    {"ipc", "instructions", "cycles", CELL_REAL},
    {"ipc", "instructions", "cpu-cycles", CELL_REAL},
    {"cache_miss_rate", "cache-misses", "cache-references", CELL_FRACTION},
    {"branch_miss_rate", "branch-misses", "branches", CELL_FRACTION},
    {"branch_miss_rate", "branch-misses", "branch-instructions", CELL_FRACTION},
    {"l1d_miss_rate", "L1-dcache-load-misses", "L1-dcache-loads", CELL_FRACTION},
    {"l1i_miss_rate", "L1-icache-load-misses", "L1-icache-loads", CELL_FRACTION},
    {"llc_miss_rate", "LLC-load-misses", "LLC-loads", CELL_FRACTION},
    {"dtlb_miss_rate", "dTLB-load-misses", "dTLB-loads", CELL_FRACTION},
    {"itlb_miss_rate", "iTLB-load-misses", "iTLB-loads", CELL_FRACTION},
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

static void add_metric(MetricColumns *columns, const Profile *profile, const Metric *metric,
                       const Metric *main)
{
    if (metric == main)
        columns->main_column = columns->table->columns->len;
    /* Beside CPU time, wall time shows where the waiting is; beside wall time, why. */
    bool main_is_wall = g_str_equal(main->name, "wall");
    bool explains = main_is_wall
                        ? metric->unit == UNIT_TIME && !g_str_equal(metric->name, "cpu")
                        : g_str_equal(metric->name, "wall") && g_str_equal(main->name, "cpu");
    for (int inclusive = 0; inclusive <= 1; inclusive++) {
        TableColumn *column =
            metric_add_column(columns->table, inclusive ? "incl_" : "excl_", metric);
        column->total = metric == main ? profile_total(profile, metric) : 0;
        column->optional = metric != main;
        column->hidden = metric != main && !(inclusive ? explains : metric->of_event);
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

/* What follows `event` in the metric's name, such as ":u"; NULL if it is of another event. */
static const char *modifiers_of(const Metric *metric, const char *event)
{
    size_t length = strlen(event);
    if (g_ascii_strncasecmp(metric->name, event, length) != 0)
        return NULL;
    return !metric->name[length] || metric->name[length] == ':' ? metric->name + length : NULL;
}

/* A ratio of events that were counted in different modes would mean nothing. */
static bool find_ratio(const Profile *profile, size_t ratio, Source *source)
{
    for (guint i = 0; i < profile->metrics->len; i++) {
        const char *modifiers = modifiers_of(profile->metrics->pdata[i], ratios[ratio].event);
        for (guint j = 0; modifiers && j < profile->metrics->len; j++) {
            *source = (Source){profile->metrics->pdata[i], profile->metrics->pdata[j], false};
            if (g_strcmp0(modifiers, modifiers_of(source->divisor, ratios[ratio].divisor)) == 0)
                return true;
        }
    }
    return false;
}

static void add_ratio(MetricColumns *columns, const Profile *profile, size_t ratio)
{
    Source source;
    if (!find_ratio(profile, ratio, &source))
        return;
    for (int inclusive = 0; inclusive <= 1; inclusive++) {
        g_autofree char *field =
            g_strconcat(inclusive ? "incl_" : "excl_", ratios[ratio].name, NULL);
        if (table_find_column(columns->table, field) >= 0)
            return;
        TableColumn *column = table_add_column(columns->table, field, ratios[ratio].type);
        column->hidden = inclusive;
        column->optional = true;
        column->estimated = source.metric->scaled || source.divisor->scaled;
        add_source(columns, source.metric, source.divisor, inclusive);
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
    for (size_t i = 0; i < G_N_ELEMENTS(ratios); i++)
        add_ratio(columns, profile, i);
    metric_note_scaling(table, profile);

    /* Text has no need of sums that it does not show. */
    const char *sort = request_value(request, "sort");
    guint first = table->columns->len - columns->sources->len;
    for (guint i = 0; request->style.format == FORMAT_TEXT && i < columns->sources->len; i++) {
        const TableColumn *column = table->columns->pdata[first + i];
        if (column->hidden && g_strcmp0(column->field, sort) != 0)
            g_array_index(columns->sources, Source, i).metric = NULL;
    }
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
