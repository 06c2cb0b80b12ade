/* Totals by thread, by process and by rank: three groupings of the threads. */
#include "analyze/report/columns.h"

typedef struct {
    TableId groups;
    Id (*group_of)(const Profile *profile, Id thread);
    void (*add_columns)(Table *table);
    void (*put)(Table *table, const Profile *profile, Id group);
} Grouping;

static void put_rank(Table *table, const Profile *profile, Id run)
{
    table_put_number(table, profile_rank(profile, run));
}

static Id thread_itself(G_GNUC_UNUSED const Profile *profile, Id thread)
{
    return thread;
}

static void add_thread_columns(Table *table)
{
    table_add_column(table, "name", CELL_NAME);
    table_add_column(table, "pid", CELL_ID);
    table_add_column(table, "tid", CELL_ID);
    table_add_column(table, "process", CELL_TEXT)->hidden = true;
}

static void put_thread(Table *table, const Profile *profile, Id id)
{
    const ThreadRow *thread = &profile->threads[id];
    table_put_text(table, thread->name);
    table_put_number(table, profile->processes[thread->process].pid);
    table_put_number(table, thread->tid);
    table_put_text(table, profile->processes[thread->process].name);
}

static Id thread_process(const Profile *profile, Id thread)
{
    return profile->threads[thread].process;
}

static void add_process_columns(Table *table)
{
    table_add_column(table, "name", CELL_NAME);
    table_add_column(table, "pid", CELL_ID);
}

static void put_process(Table *table, const Profile *profile, Id id)
{
    table_put_text(table, profile->processes[id].name);
    table_put_number(table, profile->processes[id].pid);
}

static void add_run_columns(Table *table)
{
    table_add_column(table, "name", CELL_NAME)->heading = "experiment";
    table_add_column(table, "host", CELL_TEXT)->optional = true;
    table_add_column(table, "elapsed", CELL_SECONDS);
}

static void put_run(Table *table, const Profile *profile, Id run)
{
    table_put_text(table, profile->experiment->paths->pdata[run]);
    table_put_text(table, profile->runs[run].host);
    table_put_number(table, (double)profile_duration(profile, run));
}

static void add_metric_columns(Table *table, const Profile *profile, const Metric *main)
{
    for (guint i = 0; i < profile->metrics->len; i++) {
        const Metric *metric = profile->metrics->pdata[i];
        TableColumn *column = metric_add_column(table, "", metric);
        column->total = metric == main ? profile_total(profile, metric) : 0;
        column->optional = metric != main;
        column->hidden = metric != main && g_str_equal(metric->name, "running");
        column->heading = g_str_equal(metric->name, METRIC_SWITCHES) ? "switches" : NULL;
    }
    metric_note_scaling(table, profile);
}

/* A row for each group, and row 0 for all. Its last element counts the group's samples. */
static double *sum_groups(const Profile *profile, const Grouping *grouping)
{
    size_t metrics = profile->metrics->len;
    size_t groups = experiment_count(profile->experiment, grouping->groups);
    double *sums = g_new0(double, (groups + 1) * (metrics + 1));
    for (size_t m = 0; m < metrics; m++)
        sums[m] = profile_total(profile, profile->metrics->pdata[m]);
    for (size_t i = 0; i < profile->sample_count; i++) {
        const SampleRow *sample = &profile->samples[i];
        double *row = sums + grouping->group_of(profile, sample->thread) * (metrics + 1);
        for (size_t m = 0; m < metrics; m++)
            row[m] += metric_value(profile->metrics->pdata[m], sample);
        row[metrics]++;
    }
    return sums;
}

static bool report_groups(Request *request, const Grouping *grouping, GError **error)
{
    const Profile *profile = request->profile;
    const Metric *main = request_metric(request, error);
    if (!main)
        return false;
    g_autoptr(Table) table = table_new();
    table->head = 1;
    grouping->add_columns(table);
    table_add_column(table, "rank", CELL_ID)->hidden =
        profile->run_count == 1 && grouping->groups != TABLE_RUN;
    guint labels = table->columns->len, metrics = profile->metrics->len, main_index = 0;
    add_metric_columns(table, profile, main);

    g_autofree double *sums = sum_groups(profile, grouping);
    for (Id id = 0; id <= experiment_count(profile->experiment, grouping->groups); id++) {
        const double *row = sums + (size_t)id * (metrics + 1);
        if (id && profile->filtered && row[metrics] == 0)
            continue;
        if (id) {
            grouping->put(table, profile, id);
            put_rank(table, profile, experiment_run_of(profile->experiment, grouping->groups, id));
        }
        for (guint i = 0; !id && i < labels; i++)
            table_put_text(table, i ? NULL : NAME_TOTAL);
        for (guint m = 0; m < metrics; m++)
            table_put_number(table, row[m]);
    }
    g_ptr_array_find(profile->metrics, main, &main_index);
    table_sort(table, labels + main_index);
    return request_print(request, table, error);
}

static bool report_threads(Request *request, GError **error)
{
    return report_groups(
        request, &(Grouping){TABLE_THREAD, thread_itself, add_thread_columns, put_thread}, error);
}

static bool report_processes(Request *request, GError **error)
{
    return report_groups(
        request, &(Grouping){TABLE_PROCESS, thread_process, add_process_columns, put_process},
        error);
}

static bool report_ranks(Request *request, GError **error)
{
    return report_groups(
        request, &(Grouping){TABLE_RUN, profile_thread_run, add_run_columns, put_run}, error);
}

const Report threads_report = {
    .option = {"threads", NULL, "By thread, with its running and waiting"},
    .flags = REPORT_NO_INLINES,
    .run = report_threads,
};

const Report processes_report = {
    .option = {"processes", NULL, "By process"},
    .flags = REPORT_NO_INLINES,
    .run = report_processes,
};

const Report ranks_report = {
    .option = {"ranks", NULL, "By experiment, or MPI rank"},
    .flags = REPORT_NO_INLINES,
    .run = report_ranks,
};
