/* --acct: prints the verdict, and keeps it in the result files, the history and JUnit XML. */
#include "analyze/acct/report.h"

#include "analyze/acct/drilldown.h"
#include "analyze/text.h"
#include "format/history.h"
#include "rules/junit.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>

#define DIFF "diff.out"
#define DISCREPANCY "discrepancy.out"
#define DRILLDOWN "drilldown.out"
#define SCRIPT "erp_fsingle.scr"

static const char *folder_of(const Request *request)
{
    return request_has(request, "out-dir") ? request_value(request, "out-dir") : ".";
}

static const char *label_of(const Request *request)
{
    return request_value(request, request_has(request, "label") ? "label" : "acct");
}

/* No result of an earlier run may pass for one of this run, however this run ends. */
static void remove_results(const Request *request)
{
    static const char *const names[] = {DIFF, DISCREPANCY, DRILLDOWN, SCRIPT};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_build_filename(folder_of(request), names[i], NULL);
        g_unlink(path);
    }
}

static bool write_result(const Request *request, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(folder_of(request), name, NULL);
    g_autoptr(GString) shown = g_string_new(NULL);
    text_append_printable_lines(shown, text, "\n");
    if (!g_str_equal(name, SCRIPT)) /* gprofng must find the names in that one */
        text = shown->str;
    return output_write(path, text, strlen(text), error);
}

static bool write_results(const Request *request, const Judgement *judgement, GError **error)
{
    const Verdict *verdict = judgement->verdict;
    if (g_mkdir_with_parents(folder_of(request), 0777) != 0)
        return error_fail(error, "cannot make %s: %s", folder_of(request), g_strerror(errno));
    g_autofree char *table = results_table(verdict);
    g_autofree char *discrepancies = results_discrepancies(verdict);
    g_autofree char *details = judgement->listing ? results_script(verdict)
                                                  : drilldown_text(verdict, judgement->experiment);
    return write_result(request, DIFF, table, error) &&
           write_result(request, DISCREPANCY, discrepancies, error) &&
           (!*details ||
            write_result(request, judgement->listing ? SCRIPT : DRILLDOWN, details, error));
}

/* `verdict` is NULL if nothing could be compared. */
static bool write_junit(const Request *request, const Verdict *verdict, const char *summary,
                        GError **error)
{
    if (!request_has(request, "junit"))
        return true;
    const char *path = request_value(request, "junit");
    if (experiment_is_at(path))
        return error_fail(error, "--junit will not write over the experiment %s", path);
    g_autofree char *xml = verdict ? junit_verdict(verdict, label_of(request))
                                   : junit_error(summary, label_of(request));
    return output_write(path, xml, strlen(xml), error);
}

static bool write_history(const Request *request, const Verdict *verdict, const char *summary,
                          GError **error)
{
    if (!request_has(request, "history"))
        return true;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) cells = g_array_new(false, false, sizeof(HistoryCell));
    for (unsigned i = 0; verdict && i < verdict->rows->len; i++) {
        const VerdictRow *row = verdict->rows->pdata[i];
        g_ptr_array_add(names, results_row_name(row));
        for (unsigned column = 0; column < verdict_columns(verdict); column++) {
            const Score *score = &row->cells[column];
            HistoryCell cell = {
                .name = names->pdata[i],
                .metric = verdict_comparison(verdict, column)->label,
                .acct = score->acct,
                .profile = score->profile,
                .error = score->rate,
                .range = verdict_test(verdict, score)->range,
                .advisory = row->acct->advisory,
                .failed = verdict_cell_status(verdict, row, column) != STATUS_AGREES,
            };
            g_array_append_val(cells, cell);
        }
    }
    HistoryRun run = {
        .label = label_of(request),
        .host = g_get_host_name(),
        .verdict = summary,
        .time = g_get_real_time() / G_USEC_PER_SEC,
        .strict = request_has(request, "strict"),
        .status = verdict ? (int)verdict->status : request->exit_code,
        .cells = (const HistoryCell *)cells->data,
        .cell_count = cells->len,
    };
    return history_append(request_value(request, "history"), &run, error);
}

static void print_lines(FILE *out, const char *text)
{
    g_autoptr(GString) shown = g_string_new(NULL);
    while (*text) {
        size_t length = strcspn(text, "\n");
        g_autofree char *line = g_strndup(text, length);
        text_append_printable(shown, line);
        g_string_append_c(shown, '\n');
        text += length + (text[length] != '\0');
    }
    fputs(shown->str, out);
}

static bool print_verdict(const Request *request, const Judgement *judgement, GError **error)
{
    g_autofree char *summary = results_summary(judgement->verdict);
    if (request->style.format != FORMAT_TEXT) {
        g_autoptr(Table) cells = judgement_table(judgement);
        table_add_note(cells, "%s", summary);
        return request_print(request, cells, error);
    }
    FILE *out = request_stream(request);
    g_autofree char *table = results_screen(judgement->verdict);
    print_lines(out, table);
    fputc('\n', out);
    const GPtrArray *faults = judgement->verdict->faults;
    for (unsigned i = 1; i < faults->len; i++) /* the summary has the first */
        print_lines(out, ((const Fault *)faults->pdata[i])->message);
    print_lines(out, summary);
    return true;
}

void acct_report_refuse(Request *request, const GError *cause)
{
    if (!request_has(request, "acct") || g_error_matches(cause, RECANA_ERROR, RECANA_ERROR_USAGE))
        return;
    remove_results(request);
    bool is_verdict = cause->domain == STATUS_ERROR;
    request->exit_code = is_verdict ? cause->code : EXIT_FAILURE;
    g_autofree char *summary = g_strdup_printf("FAIL (%d): %s", request->exit_code, cause->message);
    g_autoptr(GError) error = NULL;
    if ((is_verdict && !write_history(request, NULL, summary, &error)) ||
        !write_junit(request, NULL, summary, &error))
        g_message("%s", error->message);
}

Judgement *acct_report_judge(Request *request, GError **error)
{
    g_autoptr(GError) cause = NULL;
    Judgement *judgement = judgement_new(request, &cause);
    if (!judgement) {
        acct_report_refuse(request, cause);
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
    remove_results(request);
    if (judgement->verdict->status != STATUS_AGREES)
        request->exit_code = judgement->verdict->status;
    return judgement;
}

bool acct_report_keep(const Request *request, const Judgement *judgement, GError **error)
{
    g_autofree char *summary = results_summary(judgement->verdict);
    return write_results(request, judgement, error) &&
           write_junit(request, judgement->verdict, summary, error) &&
           write_history(request, judgement->verdict, summary, error);
}

static bool run(Request *request, GError **error)
{
    g_autoptr(Judgement) judgement = acct_report_judge(request, error);
    return judgement && print_verdict(request, judgement, error) &&
           acct_report_keep(request, judgement, error);
}

const Report acct_report = {
    .option = {"acct", "FILE", "Judge the profile against the program's own timings"},
    .extras =
        (const Option[]){
            ACCT_OPTIONS,
            {"listing", "FILE", "Judge a gprofng function listing in place of an experiment"},
            {0},
        },
    .flags = REPORT_EXPERIMENT_OPTIONAL,
    .run = run,
    .refuse = acct_report_refuse,
};
