#include "rules/results.h"

#include "rules/names.h"

#include <math.h>
#include <string.h>

/* In less time than this, one sample is more than 1%. */
#define TELLING_SECONDS 0.1

static bool is_time(const Verdict *verdict, unsigned column)
{
    return kind_is_time(verdict_comparison(verdict, column)->kind);
}

static void append_titles(GString *out, const Verdict *verdict)
{
    g_string_append_c(out, ' ');
    for (unsigned column = 0; column < verdict_columns(verdict); column++) {
        g_autoptr(GString) title = g_string_new(verdict_comparison(verdict, column)->label);
        while (title->len < 16)
            g_string_append_c(g_string_prepend_c(title, '*'), '*');
        g_string_append_printf(out, "| %17s %sx", title->str,
                               is_time(verdict, column) ? "   Diff       % " : "");
    }
    g_string_append(out, "   Name\n");
}

static void append_row(GString *out, const Verdict *verdict, const VerdictRow *row)
{
    g_string_append_c(out, verdict_marks_row(verdict, row) ? 'X' : ' ');
    for (unsigned column = 0; column < verdict_columns(verdict); column++) {
        const Score *cell = &row->cells[column];
        const char *mark = !verdict_test(verdict, cell)->out ? " "
                           : row->acct->advisory             ? "y"
                                                             : "x";
        if (is_time(verdict, column))
            g_string_append_printf(out, "| %8.3f %8.3f %7.3f %7.1f %s", cell->acct, cell->profile,
                                   cell->diff, cell->rate, mark);
        else
            g_string_append_printf(out, "| %8.0f %8.0f %s", cell->acct, cell->profile, mark);
    }
    g_string_append_printf(out, "   %-10s", row->acct->name);
    for (char **term = row->terms; term && *term; term++)
        g_string_append_printf(out, "%s%s", term == row->terms ? " := " : " + ", *term);
    if (row->acct->interval)
        g_string_append_printf(out, " (Sample %u)", row->acct->interval);
    g_string_append_c(out, '\n');
}

static void append_heading(GString *out, const Verdict *verdict, bool average)
{
    if (average)
        g_string_append(out, "\n==================\n");
    for (unsigned column = 0; column < verdict_columns(verdict); column++) {
        const Comparison *comparison = verdict_comparison(verdict, column);
        g_string_append_printf(out, "Comparison[%u]: %s,", column, kind_name(comparison->kind));
        if (!average)
            g_string_append_printf(out, "%u,", comparison->acct_column);
        g_string_append_printf(out, "%s\n", comparison->metric ? comparison->metric : "inclusive");
    }
    g_string_append(
        out, average ? "\n#| In each pair, the mean over the rows and then the profile:\n"
                     : "\nX| In each pair, the program's own figure and then the profile:\n");
    append_titles(out, verdict);
}

static void append_plain_heading(GString *out, const Verdict *verdict, bool average)
{
    g_autoptr(GString) labels = g_string_new(" "), fields = g_string_new(" ");
    for (unsigned column = 0; column < verdict_columns(verdict); column++) {
        while (g_utf8_strlen(labels->str, -1) < (glong)fields->len)
            g_string_append_c(labels, ' ');
        g_string_append_printf(labels, "|  %s", verdict_comparison(verdict, column)->label);
        g_string_append_printf(fields, "| %8s %8s %s ", average ? "mean" : "program", "profile",
                               is_time(verdict, column) ? "   diff       % " : "");
    }
    g_string_append_printf(out, "%s%s\n%s   name\n", average ? "\n" : "", labels->str, fields->str);
}

static char *table_under(void (*heading)(GString *, const Verdict *, bool), const Verdict *verdict)
{
    GString *out = g_string_new(NULL);
    const VerdictRow *previous = NULL;
    for (unsigned i = 0; i < verdict->rows->len; i++) {
        const VerdictRow *row = verdict->rows->pdata[i];
        if (!previous || row->average != previous->average)
            heading(out, verdict, row->average);
        append_row(out, verdict, row);
        previous = row;
    }
    return g_string_free(out, false);
}

char *results_table(const Verdict *verdict)
{
    return table_under(append_heading, verdict);
}

char *results_screen(const Verdict *verdict)
{
    return table_under(append_plain_heading, verdict);
}

char *results_discrepancies(const Verdict *verdict)
{
    GString *out = g_string_new(NULL);
    for (unsigned i = 0; i < verdict->rows->len; i++) {
        const VerdictRow *row = verdict->rows->pdata[i];
        for (unsigned column = 0; column < verdict_columns(verdict); column++)
            if (verdict_marks(verdict, row, column))
                g_string_append_printf(out, "%s/ %s\n", row->acct->name,
                                       verdict_comparison(verdict, column)->label);
    }
    return g_string_free(out, false);
}

static void append_commands(GString *out, const char *function)
{
    static const char *const commands[] = {"fsingle", "csingle"};
    const char *quote = strchr(function, ' ') ? "\"" : "";
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        /* gprofng echoes comments, so each answer comes under its question. */
        g_autofree char *line =
            g_strdup_printf("%s %s%s%s 1\n", commands[i], quote, function, quote);
        g_string_append_printf(out, "#\n#%s%s", line, line);
    }
}

char *results_script(const Verdict *verdict)
{
    GString *out = g_string_new(NULL);
    for (unsigned i = 0; i < verdict->faults->len; i++) {
        const Fault *fault = verdict->faults->pdata[i];
        if (fault->status != STATUS_UNKNOWN_TIME)
            continue;
        g_string_append_printf(out, "#%s\n", fault->message);
        append_commands(out, NAME_TOTAL);
        append_commands(out, fault->function);
    }
    for (unsigned i = 0; i < verdict->rows->len; i++) {
        const VerdictRow *row = verdict->rows->pdata[i];
        if (!verdict_marks_row(verdict, row))
            continue;
        append_titles(g_string_append_c(out, '#'), verdict);
        append_row(g_string_append_c(out, '#'), verdict, row);
        append_commands(out, row->acct->name);
    }
    return g_string_free(out, false);
}

char *results_row_name(const VerdictRow *row)
{
    GString *name = g_string_new(row->acct->name);
    if (row->acct->interval)
        g_string_append_printf(name, " (interval %u)", row->acct->interval);
    if (row->average)
        g_string_append(name, " (average)");
    return g_string_free(name, false);
}

char *results_cell(const Verdict *verdict, const VerdictRow *row, unsigned column)
{
    const Score *cell = &row->cells[column];
    int decimals = is_time(verdict, column) ? 3 : 0;
    return g_strdup_printf("%s %.*f, profile %.*f, off by %.*f (%.1f%%), allowed %.*f",
                           row->average ? "mean" : "acct", decimals, cell->acct, decimals,
                           cell->profile, decimals, fabs(cell->diff), fabs(cell->rate), decimals,
                           verdict_test(verdict, cell)->range);
}

typedef struct {
    const VerdictRow *row; /* NULL until a cell is offered */
    unsigned column;
    double error;
} Worst;

typedef struct {
    unsigned failed, strictly_failed; /* rows */
    Worst of_all, of_telling;
} Census;

static void worst_offer(Worst *worst, const VerdictRow *row, unsigned column)
{
    double error = fabs(row->cells[column].rate);
    if (!worst->row || error > worst->error)
        *worst = (Worst){row, column, error};
}

static void count_row(Census *census, const Verdict *verdict, const VerdictRow *row)
{
    bool failed = false, strictly_failed = false;
    for (unsigned column = 0; column < verdict_columns(verdict); column++) {
        const Score *cell = &row->cells[column];
        failed |= verdict_cell_status(verdict, row, column) != STATUS_AGREES;
        strictly_failed |= cell->strict.out;
        if (cell->diff < 0 && g_str_equal(row->acct->name, NAME_UNKNOWN))
            continue;
        worst_offer(&census->of_all, row, column);
        if (cell->acct >= TELLING_SECONDS)
            worst_offer(&census->of_telling, row, column);
    }
    census->failed += failed;
    census->strictly_failed += strictly_failed;
}

/* Begins with what decided the exit code. */
static void append_outcome(GString *out, const Verdict *verdict, const Census *census)
{
    unsigned rows = verdict->rows->len;
    if (verdict->status == STATUS_AGREES) {
        g_string_append_printf(out, "PASS: %u row%s", rows, rows == 1 ? "" : "s");
        return;
    }
    const Fault *fault = verdict->faults->len ? verdict->faults->pdata[0] : NULL;
    bool decided = fault && fault->status == verdict->status;
    g_string_append_printf(out, "FAIL (%d): ", verdict->status);
    if (decided)
        g_string_append_printf(out, "%s%s", fault->message, census->failed ? "; " : "");
    if (census->failed)
        g_string_append_printf(out, "%u of %u row%s out of range", census->failed, rows,
                               rows == 1 ? "" : "s");
    if (fault && !decided)
        g_string_append_printf(out, "; %s", fault->message);
}

static void append_worst(GString *out, const Verdict *verdict, const Census *census)
{
    const Worst *worst = &census->of_all, *telling = &census->of_telling;
    if (!worst->row)
        return;
    g_autofree char *name = results_row_name(worst->row);
    g_string_append_printf(out, "; worst error %.1f%% (%s, %s)", worst->error, name,
                           verdict_comparison(verdict, worst->column)->label);
    if (telling->row && telling->error < worst->error)
        g_string_append_printf(out, ", %.1f%% from %g s up", telling->error, TELLING_SECONDS);
}

char *results_summary(const Verdict *verdict)
{
    Census census = {0};
    for (unsigned i = 0; i < verdict->rows->len; i++) {
        const VerdictRow *row = verdict->rows->pdata[i];
        if (!row->acct->advisory)
            count_row(&census, verdict, row);
    }
    GString *out = g_string_new(NULL);
    append_outcome(out, verdict, &census);
    append_worst(out, verdict, &census);
    g_string_append_printf(out, "; --strict %s %u row%s",
                           verdict->terms.strict ? "fails" : "would fail", census.strictly_failed,
                           census.strictly_failed == 1 ? "" : "s");
    return g_string_free(out, false);
}
