#include "analyze/diff/diff.h"

#include "analyze/diff/match.h"
#include "format/idmap.h"

#include <math.h>

enum {
    EXIT_SLOWER = 84,
};

static const char *const VERDICTS[] = {
    [CHANGE_NONE] = "same",
    [CHANGE_SLOWER] = "slower",
    [CHANGE_FASTER] = "faster",
};

typedef struct {
    const Profile *profiles[SIDE_COUNT];
    const Metric *metrics[SIDE_COUNT];
    unsigned *repeats[SIDE_COUNT]; /* by thread: which of the side's runs it belongs to */
    Measurement measurement;
    Match *match;
    Change *changes; /* by key */
    Id count;
} Diff;

static void diff_clear(Diff *diff)
{
    for (Side side = 0; side < SIDE_COUNT; side++)
        g_free(diff->repeats[side]);
    g_clear_pointer(&diff->match, match_free);
    g_free(diff->changes);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Diff, diff_clear)

/* The ranks of an MPI job are parts of one run, so a new run begins where a rank comes again. An
 * experiment that --rank left out is no run at all. */
static void diff_find_repeats(Diff *diff, Side side)
{
    const Profile *profile = diff->profiles[side];
    g_auto(IdMap) seen = {0};
    g_autofree Id *of_run = g_new0(Id, profile->run_count + 1);
    unsigned *of_thread = diff->repeats[side] = g_new0(unsigned, profile->thread_count + 1);
    unsigned *count = &diff->measurement.runs[side];
    for (size_t i = 0; i < profile->sample_count; i++)
        of_thread[profile->samples[i].thread] = 1;
    for (Id thread = 1; thread <= profile->thread_count; thread++) {
        if (!of_thread[thread])
            continue;
        Id run = profile_thread_run(profile, thread);
        if (!of_run[run])
            of_run[run] = ++*id_map_slot(&seen, (uint32_t)profile->runs[run].rank);
        of_thread[thread] = of_run[run] - 1;
        *count = MAX(*count, of_run[run]);
    }
    *count = MAX(*count, 1);
}

static double contention_of(const Profile *profile)
{
    const Metric *cpu = profile_metric(profile, "cpu", NULL);
    const Metric *runnable = profile_metric(profile, "runnable", NULL);
    double waited = cpu && runnable ? profile_total(profile, runnable) : 0;
    return waited > 0 ? waited / (waited + profile_total(profile, cpu)) : 0;
}

static bool diff_set_side(Diff *diff, Side side, const Profile *profile, const char *metric_name,
                          GError **error)
{
    const char *path = profile->experiment->paths->pdata[1];
    if (!experiment_count(profile->experiment, TABLE_SAMPLE))
        return error_fail(error, "%s has no samples to compare", path);
    const Metric *metric = profile_metric(profile, metric_name, error);
    if (!metric) {
        g_prefix_error(error, "cannot compare with %s: ", path);
        return false;
    }
    bool exact = true;
    for (Id run = 1; run <= profile->run_count; run++)
        exact &= g_str_equal(profile->runs[run].mode, "exact");
    diff->profiles[side] = profile;
    diff->metrics[side] = metric;
    diff->measurement.period[side] = exact ? 0 : (double)MAX(metric->period, 1);
    diff->measurement.contention = MAX(diff->measurement.contention, contention_of(profile));
    diff_find_repeats(diff, side);
    return true;
}

static void diff_add_runs(Diff *diff, Side side)
{
    const Profile *profile = diff->profiles[side];
    const Id *keys = diff->match->keys[side];
    const Id *nodes = diff->match->trees[side]->of_stack;
    size_t runs = diff->measurement.runs[side], count = diff->count;
    g_autofree double *values = g_new0(double, runs *count);
    for (size_t i = 0; i < profile->sample_count; i++) {
        const SampleRow *sample = &profile->samples[i];
        double *of_run = values + count * diff->repeats[side][sample->thread];
        double value = metric_value(diff->metrics[side], sample);
        of_run[0] += value;
        of_run[keys[nodes[sample->stack]]] += value;
    }
    for (unsigned run = 0; run < runs; run++)
        for (Id key = 0; key < count; key++)
            change_add_run(&diff->changes[key], side, run, values[count * run + key]);
}

static void diff_judge(Diff *diff)
{
    Measurement *measurement = &diff->measurement;
    measurement->exact = !measurement->period[SIDE_BASE] && !measurement->period[SIDE_NEW];
    measurement->second = diff->metrics[SIDE_NEW]->unit == UNIT_COUNT ? 0 : 1e9;
    diff->match = match_new(diff->profiles, diff->metrics, measurement);
    diff->count = diff->match->functions->len;
    diff->changes = g_new0(Change, diff->count);
    for (Side side = 0; side < SIDE_COUNT; side++)
        diff_add_runs(diff, side);
    changes_judge(diff->changes, diff->count, measurement);
}

static double relative_change(const Change *change)
{
    return change->mean[SIDE_BASE] ? change_delta(change) / change->mean[SIDE_BASE] : NAN;
}

static void diff_put_row(const Diff *diff, Id key, Table *table)
{
    const MatchedFunction *function = match_function(diff->match, key);
    const Change *change = &diff->changes[key];
    double delta = change_delta(change);
    g_autoptr(GString) includes = g_string_new("");
    for (guint i = 0; function->includes && i < function->includes->len; i++)
        g_string_append_printf(includes, "%s%s", i ? ", " : "",
                               (const char *)function->includes->pdata[i]);

    table_put_text(table, function->name);
    table_put_text(table, function->object);
    table_put_number(table, change->mean[SIDE_BASE]);
    table_put_number(table, change->mean[SIDE_NEW]);
    table_put_number(table, delta);
    table_put_number(table, delta - change->margin);
    table_put_number(table, delta + change->margin);
    table_put_number(table, relative_change(change));
    table_put_text(table, VERDICTS[change->verdict]);
    table_put_text(table, includes->str);
    if (includes->len && change->verdict != CHANGE_NONE)
        table_add_note(table, "%s includes %s, which one build inlined.", function->name,
                       includes->str);
}

static int by_importance(const void *a, const void *b)
{
    const Change *x = *(const Change *const *)a, *y = *(const Change *const *)b;
    if ((x->verdict == CHANGE_NONE) != (y->verdict == CHANGE_NONE))
        return x->verdict == CHANGE_NONE ? 1 : -1;
    double difference = fabs(change_delta(y)) - fabs(change_delta(x));
    return difference > 0 ? 1 : difference < 0 ? -1 : 0;
}

static void diff_fill(const Diff *diff, Table *table)
{
    CellType amount = diff->metrics[SIDE_NEW]->unit == UNIT_TIME ? CELL_SECONDS : CELL_COUNT;
    table_add_column(table, "name", CELL_NAME);
    table_add_column(table, "object", CELL_TEXT)->hidden = true;
    table_add_column(table, "base", amount);
    table_add_column(table, "new", amount);
    table_add_column(table, "delta", amount);
    table_add_column(table, "low", amount)->hidden = !diff->changes->margin;
    table_add_column(table, "high", amount)->hidden = !diff->changes->margin;
    table_add_column(table, "change", CELL_FRACTION)->optional = true;
    table_add_column(table, "verdict", CELL_TEXT);
    table_add_column(table, "includes", CELL_TEXT)->hidden = true;

    g_autoptr(GPtrArray) order = g_ptr_array_new();
    for (Change *change = diff->changes + 1; change < diff->changes + diff->count; change++)
        if (change->mean[SIDE_BASE] || change->mean[SIDE_NEW])
            g_ptr_array_add(order, change);
    g_ptr_array_sort(order, by_importance);
    table->head = 1;
    diff_put_row(diff, 0, table);
    for (guint i = 0; i < order->len; i++)
        diff_put_row(diff, (Change *)order->pdata[i] - diff->changes, table);
}

static void diff_state_outcome(const Diff *diff, Table *table)
{
    const Change *total = diff->changes;
    const unsigned *runs = diff->measurement.runs;
    unsigned verdicts[G_N_ELEMENTS(VERDICTS)] = {0};
    for (Id key = 1; key < diff->count; key++)
        verdicts[diff->changes[key].verdict]++;

    double base = MAX(total->mean[SIDE_BASE], 1) / 100;
    g_autofree char *change =
        total->margin
            ? g_strdup_printf("%+.1f%% ± %.1f%%", change_delta(total) / base, total->margin / base)
            : g_strdup_printf("%+.4f%%", change_delta(total) / base);
    const char *verdict = total->verdict == CHANGE_NONE && total->margin ? "within the noise"
                                                                         : VERDICTS[total->verdict];
    table_add_note(table, "Total %s: %s, %s. Functions: %u slower, %u faster.",
                   diff->metrics[SIDE_NEW]->name, change, verdict, verdicts[CHANGE_SLOWER],
                   verdicts[CHANGE_FASTER]);
    if (runs[SIDE_BASE] + runs[SIDE_NEW] > SIDE_COUNT)
        table_add_note(table, "Means of %u base and %u new runs, with the spread between them.",
                       runs[SIDE_BASE], runs[SIDE_NEW]);
    else if (!diff->measurement.exact)
        table_add_note(table, "One run a side; several each would show smaller changes.");
}

/* A run that stopped early looks like a gain, and one on a busy machine like a loss. Returns
 * whether all runs ended alike. */
static bool diff_state_doubts(const Diff *diff, Table *table)
{
    if (diff->measurement.contention > NOTABLE_CONTENTION && diff->measurement.second)
        table_add_note(table, "The machine was busy: threads waited for a CPU %.0f%% of the time.",
                       100 * diff->measurement.contention);
    guint notes = table->notes->len;
    const RunRow *first = &diff->profiles[SIDE_BASE]->runs[1];
    for (Side side = 0; side < SIDE_COUNT; side++) {
        const Profile *profile = diff->profiles[side];
        for (Id run = 1; run <= profile->run_count; run++) {
            const char *path = profile->experiment->paths->pdata[run];
            if (!profile->runs[run].finished)
                table_add_note(table, "%s is unfinished.", path);
            else if (profile->runs[run].status != first->status)
                table_add_note(table, "The command of %s exited with %d, and the base's with %d.",
                               path, profile->runs[run].status, first->status);
        }
    }
    return table->notes->len == notes;
}

/* Returns the exit code, and gives the reason in a last note. */
static int diff_gate(const Diff *diff, double percent, bool alike, Table *table)
{
    ptrdiff_t key =
        changes_find_regression(diff->changes, diff->count, &diff->measurement, percent);
    if (key >= 0) {
        bool doubtful = diff->changes[key].verdict == CHANGE_NONE;
        table_add_note(table, "Failed: %s is slower by more than %g%%.%s",
                       match_function(diff->match, key)->name, percent,
                       doubtful ? " If you suspect the machine, give more runs a side." : "");
        return EXIT_SLOWER;
    }
    if (!alike) {
        table_add_note(table, "Failed: the runs did not end alike, so their work may differ.");
        return EXIT_FAILURE;
    }
    if (100 * relative_change(diff->changes) > percent)
        table_add_note(table, "Passed, but only as the noise is above %g%%; give more runs a side.",
                       percent);
    else
        table_add_note(table, "Passed: no slowdown of more than %g%% was shown.", percent);
    return EXIT_SUCCESS;
}

Table *diff_compare(Request *request, GError **error)
{
    double percent = NAN;
    const Metric *metric = request_metric(request, error);
    if (!metric || !request_number(request, "fail-if-slower", &percent, error))
        return NULL;
    g_autoptr(Profile) base = request_load(request, request_values(request, "diff"), error);
    g_auto(Diff) diff = {0};
    if (!base || !diff_set_side(&diff, SIDE_NEW, request->profile, metric->name, error) ||
        !diff_set_side(&diff, SIDE_BASE, base, metric->name, error))
        return NULL;
    diff_judge(&diff);

    Table *table = table_new();
    diff_state_outcome(&diff, table);
    bool alike = diff_state_doubts(&diff, table);
    diff_fill(&diff, table);
    if (!isnan(percent))
        request->exit_code = diff_gate(&diff, percent, alike, table);
    return table;
}

static bool diff_run(Request *request, GError **error)
{
    g_autoptr(Table) table = diff_compare(request, error);
    if (!table)
        return false;
    /* A text table takes its notes into the file, and the log of a failed job must say why. */
    if (request->exit_code && request->style.format == FORMAT_TEXT &&
        request_stream(request) != stdout)
        g_message("%s", (const char *)table->notes->pdata[table->notes->len - 1]);
    return request_print(request, table, error);
}

const Report diff_report = {
    .option = DIFF_OPTION,
    .extras = (const Option[]){DIFF_GATE_OPTION, {0}},
    .flags = REPORT_TAKES_FILES,
    .run = diff_run,
};
