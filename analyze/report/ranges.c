/* --ranges: the samples between labels, and with --expect-even a test of the sampled PCs. */
#include "analyze/model/ranges.h"
#include "analyze/report/columns.h"

enum {
    EXIT_UNEVEN = 84,
    MIN_SAMPLES = 50,
    MIN_SHARE_PERCENT = 80, /* of an even share */
    MAX_OUTSIDE_PERCENT = 10,
};

typedef struct {
    GStrv points;
    Id count; /* of ranges, whose keys are from 1; key 0 is what lies outside */
    Tally *tally;
} Ranges;

static double range_value(const Ranges *ranges, const Metric *metric, Id key)
{
    const Sums *sums = tally_sums(ranges->tally, metric);
    if (key)
        return sums->exclusive[key];
    double outside = sums->total;
    for (Id i = 1; i <= ranges->count; i++)
        outside -= sums->exclusive[i];
    return MAX(outside, 0);
}

static void fill(Table *table, const Ranges *ranges, const Metric *samples, const Metric *cpu,
                 const Metric *other)
{
    table_add_column(table, "from", CELL_TEXT);
    table_add_column(table, "to", CELL_TEXT);
    table_add_column(table, "samples", CELL_COUNT)->total =
        tally_sums(ranges->tally, samples)->total;
    table_add_column(table, "cpu", CELL_SECONDS)->hidden = !cpu;
    if (other)
        metric_add_column(table, "", other);
    table->foot = 1;
    table->whole = true;

    for (Id row = 1; row <= ranges->count + 1; row++) {
        Id key = row <= ranges->count ? row : 0;
        table_put_text(table, key ? ranges->points[key - 1] : "<Outside>");
        table_put_text(table, key ? ranges->points[key] : "");
        table_put_number(table, range_value(ranges, samples, key));
        if (cpu)
            table_put_number(table, range_value(ranges, cpu, key));
        else
            table_put_none(table);
        if (other)
            table_put_number(table, range_value(ranges, other, key));
    }
}

/* Notes each fault under the table. */
static bool check_even(Table *table, const Ranges *ranges, const Metric *samples)
{
    guint notes = table->notes->len;
    double total = tally_sums(ranges->tally, samples)->total;
    double outside = range_value(ranges, samples, 0);
    if (total < MIN_SAMPLES)
        table_add_note(table, "Not even: %.0f samples are too few; it takes %d.", total,
                       MIN_SAMPLES);
    if (outside * 100 > total * MAX_OUTSIDE_PERCENT)
        table_add_note(table, "Not even: %.1f%% of the samples fall outside; at most %d%% may.",
                       100 * outside / total, MAX_OUTSIDE_PERCENT);
    for (Id key = 1; key <= ranges->count; key++) {
        double percent_of_all = 100 * range_value(ranges, samples, key) * ranges->count;
        if (percent_of_all < total * MIN_SHARE_PERCENT)
            table_add_note(table, "Not even: %s..%s has %.1f%% of an even share; it needs %d%%.",
                           ranges->points[key - 1], ranges->points[key], percent_of_all / total,
                           MIN_SHARE_PERCENT);
    }
    if (table->notes->len > notes)
        return false;
    table_add_note(table, "The samples are spread evenly.");
    return true;
}

static bool report_ranges(Request *request, GError **error)
{
    const Profile *profile = request->profile;
    const Metric *metric = request_metric(request, error);
    g_auto(GStrv) points = g_strsplit(request->argument, ",", -1);
    g_autofree Id *keys = metric ? range_keys_new(profile, (const char **)points, error) : NULL;
    if (!keys)
        return false;

    Id count = g_strv_length(points) - 1;
    g_autoptr(Tally) tally = tally_new(profile, keys, count);
    Ranges ranges = {points, count, tally};
    const Metric *cpu = profile_metric(profile, "cpu", NULL);
    const Metric *samples = metric->samples ? metric->samples : metric;
    g_autoptr(Table) table = table_new();
    fill(table, &ranges, samples, cpu, metric != cpu && metric != samples ? metric : NULL);
    if (request_has(request, "expect-even") && !check_even(table, &ranges, samples))
        request->exit_code = EXIT_UNEVEN;
    return request_print(request, table, error);
}

static const Option EXTRAS[] = {
    {"expect-even", NULL, "exit with 84 unless the ranges share the samples evenly"},
    {0},
};

const Report ranges_report = {
    .option = {"ranges", "A,B,C...", "samples between labels or addresses"},
    .extras = EXTRAS,
    .flags = REPORT_NO_INLINES,
    .run = report_ranges,
};
