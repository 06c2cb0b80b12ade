/* --html: one page that needs no other file and no network. page/ has its markup, style and script.
 */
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

static bool add_comparison(json_t *data, Request *request, GError **error)
{
    g_autoptr(Table) table = diff_compare(request, error);
    if (!table)
        return false;
    json_t *comparison = page_table(table);
    json_object_set_new(comparison, "failed", json_boolean(request->exit_code));
    json_object_set_new(data, "comparison", comparison);
    for (guint i = 0; i < table->notes->len; i++)
        g_message("%s", (const char *)table->notes->pdata[i]);
    return true;
}

static bool html_run(Request *request, GError **error)
{
    const Metric *metric = request_metric(request, error);
    g_auto(PageData) data = {0};
    if (!metric || !page_data_init(&data, request, metric, error))
        return false;
    if (request_has(request, "diff") && !add_comparison(data.json, request, error))
        return false;
    write_page(request_stream(request), request->profile, &data);
    return true;
}

const Report html_report = {
    .option = {"html", "FILE", "A page with a flame graph, a timeline and tables"},
    .extras = (const Option[]){DIFF_OPTION, DIFF_GATE_OPTION, {0}},
    .flags = REPORT_LINES | REPORT_WRITES_ARGUMENT,
    .run = html_run,
};
