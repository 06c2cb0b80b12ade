/* --html: one page that needs no other file and no network. page/ has its markup, style and script.
 */
#include "analyze/acct/report.h"
#include "analyze/code/sources.h"
#include "analyze/diff/diff.h"
#include "analyze/html/data.h"
#include "analyze/html/samples.h"
#include "format/embed.h"

#include <string.h>

EMBED_FILE(page_markup, "analyze/html/page/page.html");
EMBED_FILE(page_style, "analyze/html/page/page.css");
EMBED_FILE(page_script, PAGE_SCRIPT);

/* Writes the markup up to a placeholder, and returns the rest. */
static const char *write_until(FILE *out, const char *markup, const char *placeholder)
{
    const char *found = strstr(markup, placeholder);
    fwrite(markup, 1, found - markup, out);
    return found + strlen(placeholder);
}

/* JSON has "<" only in strings, and without it nothing can end the script element. */
static int write_inert(const char *json, size_t size, void *out)
{
    for (size_t i = 0; i < size; i++) {
        if (json[i] == '<')
            fputs("\\u003c", out);
        else
            putc_unlocked(json[i], out);
    }
    return 0;
}

static void write_page(FILE *out, const Profile *profile, const PageData *data)
{
    const char *markup = write_until(out, page_markup, "@STYLE@");
    fputs(page_style, out);
    markup = write_until(out, markup, "@PROFILE@");
    json_dump_callback(data->json, write_inert, out, JSON_COMPACT);
    markup = write_until(out, markup, "@SAMPLES@");
    page_write_samples(out, profile, data->lines, data->duration);
    markup = write_until(out, markup, "@SCRIPT@");
    fputs(page_script, out);
    fputs(markup, out);
}

/* The notes go to the terminal too, so that a CI log says why the job failed. */
static void add_verdict(json_t *data, const char *name, const Table *table, bool failed)
{
    json_t *verdict = page_table(table);
    json_object_set_new(verdict, "failed", json_boolean(failed));
    json_object_set_new(data, name, verdict);
    for (guint i = 0; i < table->notes->len; i++)
        g_message("%s", (const char *)table->notes->pdata[i]);
}

static bool add_comparison(json_t *data, Request *request, GError **error)
{
    g_autoptr(Table) table = diff_compare(request, error);
    if (table)
        add_verdict(data, "comparison", table, request->exit_code);
    return table;
}

static bool add_accounting(json_t *data, Request *request, GError **error)
{
    g_autoptr(Judgement) judgement = acct_report_judge(request, error);
    if (!judgement || !acct_report_keep(request, judgement, error))
        return false;
    Status status = judgement->verdict->status;
    g_autoptr(Table) table = judgement_table(judgement);
    g_autofree char *summary = results_summary(judgement->verdict);
    table_add_note(table, "%s", summary);
    add_verdict(data, "accounting", table, status != STATUS_AGREES);
    /* Judging by intervals changes the selection. */
    return profile_select(request->profile, &request->filter, error);
}

static bool html_run(Request *request, GError **error)
{
    const Metric *metric = request_metric(request, error);
    g_auto(PageData) data = {0};
    if (!metric || !page_data_init(&data, request, metric, error))
        return false;
    if (request_has(request, "diff") && !add_comparison(data.json, request, error))
        return false;
    if (request_has(request, "acct") && !add_accounting(data.json, request, error))
        return false;
    write_page(request_stream(request), request->profile, &data);
    return true;
}

const Report html_report = {
    .option = {"html", "FILE", "A page with a flame graph, a timeline and tables"},
    .extras =
        (const Option[]){
            PATH_MAP_OPTION,
            DIFF_OPTION,
            DIFF_GATE_OPTION,
            {"acct", "FILE", NULL},
            ACCT_OPTIONS,
            {0},
        },
    .flags = REPORT_LINES | REPORT_WRITES_ARGUMENT,
    .run = html_run,
    .refuse = acct_report_refuse,
};
