#include "analyze/report/summary.h"

#include "analyze/model/summary.h"
#include "analyze/report/columns.h"
#include "analyze/text.h"

#include <inttypes.h>
#include <math.h>

static const struct {
    FrameKind kind;
    const char *field;
} cut_causes[] = {
    {FRAME_CUT_COPY, "cut_too_deep"},
    {FRAME_CUT_NO_RULE, "cut_no_unwind_info"},
    {FRAME_CUT_REGISTER, "cut_register_unknown"},
    {FRAME_CUT_GARBAGE, "cut_bad_frame"},
    {FRAME_OVERFLOW, "cut_memory_cap"},
};

static void add_text(Table *table, const char *field, const char *text)
{
    table_add_column(table, field, CELL_TEXT);
    table_put_text(table, text);
}

static TableColumn *add_number(Table *table, const char *field, CellType type, double number)
{
    table_put_number(table, number);
    return table_add_column(table, field, type);
}

/* For what is worth a line of text only if it happened. */
static void add_mishap(Table *table, const char *field, uint64_t count)
{
    add_number(table, field, CELL_COUNT, (double)count)->hidden = count == 0;
}

static void add_run(Table *table, const Profile *profile, const Summary *summary)
{
    const RunRow *run = &profile->runs[1];
    g_autoptr(GDateTime) started = g_date_time_new_from_unix_utc(run->started / 1000000000);
    g_autofree char *date = started && run->started ? g_date_time_format_iso8601(started) : NULL;
    add_text(table, "command", run->command);
    add_text(table, "mode", run->mode);
    add_text(table, "host", run->host);
    add_text(table, "arch", run->arch);
    add_text(table, "kernel", run->kernel);
    add_text(table, "started", date);
    add_number(table, "finished", CELL_FLAG, summary->finished);

    int status = 0;
    for (Id id = 1; id <= profile->run_count && !status; id++)
        status = profile->runs[id].status;
    add_number(table, "status", CELL_ID, summary->finished ? status : NAN);
    add_number(table, "runs", CELL_COUNT, profile->run_count)->hidden = profile->run_count == 1;
    add_number(table, "processes", CELL_COUNT, summary->processes);
    add_number(table, "threads", CELL_COUNT, summary->threads);
}

static void add_totals(Table *table, const Profile *profile, const Summary *summary)
{
    bool timed = profile_metric(profile, "cpu", NULL) != NULL;
    add_number(table, "wall", CELL_SECONDS, (double)summary->wall)->heading = "wall (s)";
    add_number(table, "cpu", CELL_SECONDS, timed ? summary->cpu : NAN)->heading = "cpu (s)";
    add_number(table, "charged", CELL_SECONDS,
               summary->charged && !profile->filtered ? (double)summary->charged : NAN)
        ->heading = "cpu by the kernel (s)";
    for (guint i = 0; i < profile->metrics->len; i++) {
        const Metric *metric = profile->metrics->pdata[i];
        if (g_strv_contains((const char *[]){"cpu", "running", "samples", NULL}, metric->name))
            continue;
        double total = profile_total(profile, metric);
        const char *prefix = metric->unit == UNIT_TIME ? "thread_" : "total_";
        metric_add_column(table, prefix, metric);
        /* An event that was only counted has no samples to add up. */
        table_put_number(table, metric->of_event && !metric->period && total == 0 ? NAN : total);
    }
}

static bool report_summary(Request *request, GError **error)
{
    const Profile *profile = request->profile;
    Summary summary = summary_of(profile);
    g_autoptr(Table) table = table_new();
    table->record = true;
    add_run(table, profile, &summary);
    add_totals(table, profile, &summary);
    add_number(table, "samples", CELL_COUNT, (double)summary.samples);
    add_number(table, "lost", CELL_COUNT, (double)summary.lost);
    add_mishap(table, "lost_records", summary.lost_records);
    add_mishap(table, "throttled", summary.throttled);
    add_number(table, "complete_stacks", CELL_FRACTION, summary.complete_stacks);
    for (size_t i = 0; i < G_N_ELEMENTS(cut_causes); i++)
        add_mishap(table, cut_causes[i].field, summary.cut[cut_causes[i].kind]);
    metric_note_scaling(table, profile);
    return request_print(request, table, error);
}

const Report summary_report = {
    .option = {"summary", NULL, "Totals, and how far they can be trusted"},
    .flags = REPORT_NO_INLINES,
    .run = report_summary,
};

static void append_count(GString *to, const char *before, uint64_t count, const char *noun,
                         const char *plural_ending)
{
    g_string_append_printf(to, "%s%" PRIu64 " %s%s", before, count, noun,
                           count == 1 ? "" : plural_ending);
}

static char *fitted_command(const Request *request)
{
    g_autoptr(GString) command = g_string_new(NULL);
    text_append_printable(command, request->profile->runs[1].command);
    return text_shorten(command->str, request->style.width ? request->style.width : G_MAXSIZE);
}

char *summary_brief(const Request *request)
{
    const Profile *profile = request->profile;
    Summary summary = summary_of(profile);
    g_autofree char *command = fitted_command(request);
    GString *text = g_string_new(command);
    g_string_append_printf(text, "\n%.3f s elapsed", (double)summary.wall / 1e9);
    if (profile_metric(profile, "cpu", NULL))
        g_string_append_printf(text, ", %.3f s of CPU", summary.cpu / 1e9);
    append_count(text, " in ", summary.threads, "thread", "s");
    if (summary.processes > 1)
        append_count(text, " of ", summary.processes, "process", "es");
    if (profile->run_count > 1)
        append_count(text, ", ", profile->run_count, "run", "s");
    g_string_append(text, profile->filtered ? " (filtered)" : "");
    g_string_append(text, summary.finished ? "" : " (unfinished)");
    if (summary.samples || summary.lost) {
        append_count(text, "\n", summary.samples, "sample", "s");
        g_string_append_printf(text, ", %" PRIu64 " lost, %.1f%% with complete stacks",
                               summary.lost, floor(1000 * summary.complete_stacks) / 10);
    }
    if (summary.throttled)
        append_count(text, ", throttled ", summary.throttled, "time", "s");
    return g_string_free(text, FALSE);
}
