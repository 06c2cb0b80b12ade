#include "analyze/html/data.h"

#include "analyze/html/lines.h"
#include "analyze/model/summary.h"

static const char *const STATES[] = {
    [ROLE_RUNNING] = "running",
    [ROLE_RUNNABLE] = "runnable",
    [ROLE_BLOCKED] = "blocked",
    [ROLE_LOCK] = "lock",
};

/* The metrics over a thread's states that the page offers. The timeline shows the others. */
static const char *state_label(const Metric *metric)
{
    static const char *const LABELS[][2] = {
        {"cpu", "CPU time"}, {"wall", "Wall time"}, {"sync", "Lock wait"}};
    for (size_t i = 0; i < G_N_ELEMENTS(LABELS); i++)
        if (!metric->of_event && g_str_equal(metric->name, LABELS[i][0]))
            return LABELS[i][1];
    return NULL;
}

static GPtrArray *offered_metrics(const Profile *profile, const Metric *first)
{
    GPtrArray *metrics = g_ptr_array_new();
    for (guint i = 0; i < profile->metrics->len; i++) {
        Metric *metric = profile->metrics->pdata[i];
        if (metric == first ||
            ((metric->of_event || state_label(metric)) && profile_total(profile, metric) > 0))
            g_ptr_array_add(metrics, metric);
    }
    return metrics;
}

static json_t *metric_json(const Profile *profile, const Metric *metric)
{
    json_t *factors = json_array();
    for (Id event = 1; event <= profile->event_count; event++)
        json_array_append_new(factors, json_real(metric->factors[event]));
    return json_pack("{ss ss sb sb sb sf so}", "name", metric->name, "label",
                     state_label(metric) ?: metric->name, "time", metric->unit != UNIT_COUNT,
                     "of_states", !metric->of_event, "scaled", metric->scaled, "total",
                     profile_total(profile, metric), "factors", factors);
}

static json_t *run_json(const Profile *profile, Id id)
{
    const RunRow *run = &profile->runs[id];
    g_autofree char *path = g_filename_display_basename(profile->experiment->paths->pdata[id]);
    return json_pack("{ss ss ss ss sf si}", "path", path, "command", run->command, "host",
                     run->host, "arch", run->arch, "started", (double)run->started / 1e9, "status",
                     run->status);
}

static json_t *event_json(const Profile *profile, Id id)
{
    return json_pack("{ss?}", "state", STATES[profile->events[id].role]);
}

static json_t *thread_json(const Profile *profile, Id id)
{
    const ThreadRow *thread = &profile->threads[id];
    const ProcessRow *process = &profile->processes[thread->process];
    Id run = profile_thread_run(profile, id);
    json_t *name = profile->run_count > 1
                       ? json_sprintf("%d: %s", profile_rank(profile, run), thread->name)
                       : json_string(thread->name);
    return json_pack("{so si so}", "name", name, "tid", thread->tid, "process",
                     json_sprintf("process %d, %s, on %s", process->pid, process->name,
                                  profile->runs[run].host));
}

static json_t *function_json(const Profile *profile, Id id)
{
    const Function *function = &profile->functions[id];
    return json_pack("{ss ss}", "name", id ? function->name : NAME_TOTAL, "object",
                     id ? function->object_name : "");
}

static json_t *mark_json(const Profile *profile, Id id)
{
    const MarkRow *mark = (const MarkRow *)experiment_rows(profile->experiment, TABLE_MARK) + id;
    return json_pack("{sI ss}", "time", (json_int_t)mark->time, "label", mark->label);
}

static json_t *rows_json(const Profile *profile, Id first, Id last,
                         json_t *(*row_json)(const Profile *, Id))
{
    json_t *rows = json_array();
    for (Id id = first; id <= last; id++)
        json_array_append_new(rows, row_json(profile, id));
    return rows;
}

static json_t *summary_json(const Profile *profile)
{
    Summary summary = summary_of(profile);
    return json_pack("{sI sf sI sI sI sI sI si si sb}", "samples", (json_int_t)summary.samples,
                     "complete_stacks", summary.complete_stacks, "lost", (json_int_t)summary.lost,
                     "lost_records", (json_int_t)summary.lost_records, "throttled",
                     (json_int_t)summary.throttled, "wall", (json_int_t)summary.wall, "charged",
                     (json_int_t)summary.charged, "processes", summary.processes, "threads",
                     summary.threads, "finished", summary.finished);
}

/* An unfinished run has no duration of its own, and exact counts have no times. */
static int64_t timeline_duration(const Profile *profile)
{
    int64_t duration = 0;
    for (size_t i = 0; i < profile->sample_count; i++)
        duration = MAX(duration, profile->samples[i].time);
    for (Id run = 1; run <= profile->run_count; run++) {
        if (g_str_equal(profile->runs[run].mode, "exact"))
            return 0;
        duration = MAX(duration, profile->runs[run].duration);
    }
    return duration;
}

bool page_data_init(PageData *data, const Request *request, const Metric *first, GError **error)
{
    const Profile *profile = request->profile;
    if (first->of_hits)
        return error_usage(error, "the page cannot show %s; choose a time or an event",
                           first->name);
    g_autoptr(GPtrArray) metrics = offered_metrics(profile, first);
    guint first_index = 0;
    g_ptr_array_find(metrics, first, &first_index);
    int64_t duration = timeline_duration(profile);
    Id marks = experiment_count(profile->experiment, TABLE_MARK);

    json_t *json = data->json = json_pack(
        "{ss sb sb sI si s[]}", "version", RECANA_VERSION, "filtered", profile->filtered, "timed",
        duration > 0, "duration", (json_int_t)MAX(duration, 1), "metric", first_index, "metrics");
    for (guint i = 0; i < metrics->len; i++)
        json_array_append_new(json_object_get(json, "metrics"),
                              metric_json(profile, metrics->pdata[i]));
    json_object_set_new(json, "summary", summary_json(profile));
    json_object_set_new(json, "runs", rows_json(profile, 1, profile->run_count, run_json));
    json_object_set_new(json, "events", rows_json(profile, 1, profile->event_count, event_json));
    json_object_set_new(json, "threads", rows_json(profile, 1, profile->thread_count, thread_json));
    json_object_set_new(json, "marks", rows_json(profile, 1, marks, mark_json));
    json_object_set_new(json, "functions",
                        rows_json(profile, 0, profile->function_count, function_json));
    data->duration = MAX(duration, 1);
    data->lines = page_add_lines(json, request, metrics, error);
    return data->lines;
}

void page_data_clear(PageData *data)
{
    json_decref(data->json);
    g_free(data->lines);
}

static json_t *cell_json(const Cell *cell)
{
    return cell->kind == VALUE_TEXT      ? json_string(cell->text)
           : cell->kind == VALUE_NUMBER  ? json_real(cell->number)
           : cell->kind == VALUE_INTEGER ? json_real((double)cell->integer)
                                         : json_null();
}

json_t *page_table(const Table *table)
{
    json_t *rows = json_array(), *notes = json_array();
    for (size_t r = 0; r < table_row_count(table); r++) {
        json_t *row = json_object();
        for (guint c = 0; c < table->columns->len; c++) {
            const TableColumn *column = table->columns->pdata[c];
            json_object_set_new(row, column->field, cell_json(table_cell(table, r, c)));
        }
        json_array_append_new(rows, row);
    }
    for (guint i = 0; i < table->notes->len; i++)
        json_array_append_new(notes, json_string(table->notes->pdata[i]));
    return json_pack("{so so}", "rows", rows, "notes", notes);
}
