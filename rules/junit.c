#include "rules/junit.h"

#include "rules/results.h"

typedef enum {
    PASSED,
    FAILED,
    SKIPPED,
    BROKEN,
    OUTCOMES
} Outcome;

typedef struct {
    const char *name;
    GString *cases;
    unsigned counts[OUTCOMES];
} Suite;

/* XML has no way to write most control characters, or bytes that are not UTF-8. */
static char *escape(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autoptr(GString) plain = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        g_string_append_unichar(plain, c < ' ' || c == 0xfffe || c == 0xffff ? ' ' : c);
    }
    return g_markup_escape_text(plain->str, -1);
}

static void add_case(Suite *suite, const char *name, Outcome outcome, const char *message)
{
    static const char *const elements[] = {
        [FAILED] = "failure", [SKIPPED] = "skipped", [BROKEN] = "error"};
    g_autofree char *class = escape(suite->name), *title = escape(name), *text = escape(message);
    g_string_append_printf(suite->cases, "    <testcase classname=\"%s\" name=\"%s\">", class,
                           title);
    if (outcome == PASSED)
        g_string_append_printf(suite->cases, "<system-out>%s</system-out>", text);
    else
        g_string_append_printf(suite->cases, "<%s message=\"%s\"/>", elements[outcome], text);
    g_string_append(suite->cases, "</testcase>\n");
    suite->counts[outcome]++;
}

static char *finish(Suite *suite)
{
    const unsigned *counts = suite->counts;
    g_autofree char *name = escape(suite->name), *cases = g_string_free(suite->cases, false);
    return g_strdup_printf(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
        "  <testsuite name=\"%s\" tests=\"%u\" failures=\"%u\" errors=\"%u\" skipped=\"%u\">\n"
        "%s  </testsuite>\n</testsuites>\n",
        name, counts[PASSED] + counts[FAILED] + counts[SKIPPED] + counts[BROKEN], counts[FAILED],
        counts[BROKEN], counts[SKIPPED], cases);
}

static void add_cell(Suite *suite, const Verdict *verdict, const VerdictRow *row, unsigned column)
{
    g_autofree char *function = results_row_name(row);
    g_autofree char *name =
        g_strdup_printf("%s: %s", function, verdict_comparison(verdict, column)->label);
    g_autofree char *figures = results_cell(verdict, row, column);
    Outcome outcome = verdict_cell_status(verdict, row, column) != STATUS_AGREES ? FAILED
                      : verdict_test(verdict, &row->cells[column])->out          ? SKIPPED
                                                                                 : PASSED;
    add_case(suite, name, outcome, figures);
}

char *junit_verdict(const Verdict *verdict, const char *name)
{
    Suite suite = {.name = name, .cases = g_string_new(NULL)};
    for (unsigned i = 0; i < verdict->rows->len; i++)
        for (unsigned column = 0; column < verdict_columns(verdict); column++)
            add_cell(&suite, verdict, verdict->rows->pdata[i], column);
    for (unsigned i = 0; i < verdict->faults->len; i++) {
        const Fault *fault = verdict->faults->pdata[i];
        g_autofree char *check = g_strdup_printf(
            "%s: check %d", fault->function ? fault->function : "input", fault->status);
        add_case(&suite, check, FAILED, fault->message);
    }
    return finish(&suite);
}

char *junit_error(const char *message, const char *name)
{
    Suite suite = {.name = name, .cases = g_string_new(NULL)};
    add_case(&suite, "input", BROKEN, message);
    return finish(&suite);
}
