#include "rules/verdict.h"

#include "rules/names.h"

#include <math.h>
#include <string.h>

#define UNKNOWN_SECONDS 0.1
#define UNKNOWN_PERCENT 0.5
#define LOST_SHARE 0.02 /* more could alone take a row out of the tightest range */

/* The subjects that every comparison asks for, before those of the rows. */
enum {
    ASK_TOTAL,
    ASK_UNKNOWN,
    ASK_NO_STACK,
    ASK_ROWS
};

typedef struct {
    Verdict *verdict;
    const Acct *acct;
    Source *source;
    GArray *subjects;
    bool unknown_reported;
} Trial;

static void fault_free(void *data)
{
    g_free(((Fault *)data)->message);
    g_free(data);
}

static void convict(Verdict *verdict, Status status)
{
    if (verdict->status == STATUS_AGREES || status == STATUS_WRONG_COUNT)
        verdict->status = status;
}

G_GNUC_PRINTF(4, 5)
static void add_fault(Verdict *verdict, Status status, const char *function, const char *format,
                      ...)
{
    va_list arguments;
    va_start(arguments, format);
    Fault *fault = g_new(Fault, 1);
    *fault = (Fault){status, g_strdup_vprintf(format, arguments), function};
    va_end(arguments);
    g_ptr_array_add(verdict->faults, fault);
    convict(verdict, status);
}

static bool compare_by_header(const Acct *acct, Ruleset *rules, Source *source, GError **error)
{
    if (acct->titles != acct->columns)
        return status_fail(error,
                           acct->titles > acct->columns ? STATUS_UNREADABLE : STATUS_WRONG_RULE,
                           "%s:%u: the header names %u column(s) and the rows have %u; correct "
                           "the file, or say what to compare with --rules",
                           acct->path, acct->header_line, acct->titles, acct->columns);
    for (unsigned i = 1; i <= acct->columns; i++) {
        Kind kind = acct->column[i].kind;
        if (kind != KIND_NONE && (!source->offers || source->offers(source, kind)))
            ruleset_compare(rules, kind, i, acct->path, acct->header_line);
    }
    return rules->comparisons->len ||
           status_fail(error, STATUS_WRONG_RULE,
                       "%s:%u: nothing to compare: the header names no Total, CPU or Sync column "
                       "that the profile has; say what to compare with --rules",
                       acct->path, acct->header_line);
}

static bool check_comparison(const Acct *acct, const Comparison *comparison, GError **error)
{
    unsigned column = comparison->acct_column;
    if (column > acct->columns)
        return status_fail(error, STATUS_WRONG_RULE, "%s: %s has no column %u; its rows have %u",
                           comparison->origin, acct->path, column, acct->columns);
    if (comparison->kind == KIND_COUNT && acct->column[column].fraction_line)
        return status_fail(error, STATUS_UNREADABLE,
                           "%s:%u: column %u is compared as a Count, so write it in digits alone",
                           acct->path, acct->column[column].fraction_line, column);
    return true;
}

/* A rule's word on a column counts for more than its title. */
static bool is_time_column(const Trial *trial, unsigned column)
{
    for (unsigned i = 0; i < verdict_columns(trial->verdict); i++)
        if (verdict_comparison(trial->verdict, i)->acct_column == column)
            return kind_is_time(verdict_comparison(trial->verdict, i)->kind);
    return kind_is_time(trial->acct->column[column].kind);
}

static void check_inputs(Trial *trial)
{
    const Acct *acct = trial->acct;
    for (unsigned i = 1; i <= acct->columns; i++)
        if (acct->column[i].negative_line && is_time_column(trial, i))
            add_fault(trial->verdict, STATUS_NEGATIVE_TIME, NULL,
                      "%s:%u: a negative time in column %u", acct->path,
                      acct->column[i].negative_line, i);
    if (acct->lost_signal_line)
        add_fault(trial->verdict, STATUS_LOST, NULL, "%s:%u: the program lost its profiling signal",
                  acct->path, acct->lost_signal_line);
    if (trial->source->lost > LOST_SHARE)
        add_fault(trial->verdict, STATUS_LOST, NULL,
                  "%.1f%% of the samples were lost, too many to judge; record at a lower rate",
                  100 * trial->source->lost);
}

static void check_unknown(Trial *trial, const Comparison *comparison, const Reading *readings)
{
    double total = round_as_printed(readings[ASK_TOTAL].value, "%.3f");
    if (total == 0 || trial->verdict->terms.allow_unknown)
        return;
    for (unsigned i = ASK_UNKNOWN; i <= ASK_NO_STACK && !trial->unknown_reported; i++) {
        const char *name = g_array_index(trial->subjects, Subject, i).name;
        double value = round_as_printed(readings[i].value, "%.3f");
        double percent = round_as_printed(value / total * 100, "%.3f");
        trial->unknown_reported = value > UNKNOWN_SECONDS && percent > UNKNOWN_PERCENT;
        if (trial->unknown_reported)
            add_fault(trial->verdict, STATUS_UNKNOWN_TIME, name,
                      "%s%s has %.3f of %.3f %s (%.1f%%)", name, i == ASK_NO_STACK ? " ...>" : "",
                      value, total, comparison->label, percent);
    }
}

static VerdictRow *add_row(Verdict *verdict, const AcctRow *acct, bool average)
{
    VerdictRow *row = g_malloc0(sizeof *row + verdict_columns(verdict) * sizeof(Score));
    row->acct = acct;
    row->terms = ruleset_terms(verdict->rules, acct->name);
    row->average = average;
    g_ptr_array_add(verdict->rows, row);
    return row;
}

static void ask(Trial *trial, const char *name, unsigned interval)
{
    Subject subject = {name, interval};
    g_array_append_val(trial->subjects, subject);
}

/* <Unknown> and <Total> are not parts of the work, so they have no place in its average. */
static bool is_bookkeeping(const char *name)
{
    return g_str_equal(name, NAME_UNKNOWN) || g_str_equal(name, NAME_TOTAL);
}

static void lay_out(Trial *trial)
{
    const GPtrArray *rows = trial->acct->rows;
    ask(trial, NAME_TOTAL, 0);
    ask(trial, NAME_UNKNOWN, 0);
    ask(trial, NAME_NO_STACK, 0);
    for (unsigned i = 0; i < rows->len; i++) {
        const VerdictRow *row = add_row(trial->verdict, rows->pdata[i], false);
        if (!row->terms)
            ask(trial, row->acct->name, row->acct->interval);
        for (char **term = row->terms; term && *term; term++)
            ask(trial, term_function(*term), row->acct->interval);
    }
    for (unsigned i = 0; trial->verdict->terms.average && i < rows->len; i++)
        if (!is_bookkeeping(((const AcctRow *)rows->pdata[i])->name))
            add_row(trial->verdict, rows->pdata[i], true);
}

/* Takes a row's readings off the front of those that `lay_out` asked for. */
static Reading take_reading(const VerdictRow *row, const Reading **next)
{
    if (!row->terms)
        return *(*next)++;
    Reading sum = {0};
    for (char **term = row->terms; *term; term++) {
        const Reading *reading = (*next)++;
        bool subtracted = **term == '-';
        sum.value += subtracted ? -reading->value : reading->value;
        sum.variance += reading->variance;
        sum.grain = fmax(sum.grain, reading->grain);
        sum.lump = fmax(sum.lump, reading->lump);
        sum.surplus += subtracted ? reading->deficit : reading->surplus;
        sum.deficit += subtracted ? reading->surplus : reading->deficit;
    }
    return sum;
}

static void fill_column(Trial *trial, unsigned column, const Reading *next)
{
    Verdict *verdict = trial->verdict;
    const Comparison *comparison = verdict_comparison(verdict, column);
    Kind kind = comparison->kind;
    Bounds bounds = verdict->rules->bounds[kind];
    unsigned first_average = trial->acct->rows->len, averaged = 0;
    g_autofree Reading *work = g_new0(Reading, first_average);
    double sum = 0;

    for (unsigned i = 0; i < first_average; i++) {
        VerdictRow *row = verdict->rows->pdata[i];
        Reading reading = take_reading(row, &next);
        Score *cell = &row->cells[column];
        *cell = score_cell(kind, bounds, row->acct->values[comparison->acct_column],
                           row->acct->lines * trial->acct->rounding, &reading);
        /* Too much unknown time is a check of its own. */
        if (cell->diff < 0 && g_str_equal(row->acct->name, NAME_UNKNOWN))
            cell->fixed.out = cell->strict.out = false;
        if (!is_bookkeeping(row->acct->name)) {
            work[averaged++] = reading;
            sum += reading.value;
        }
    }
    for (unsigned i = first_average; i < verdict->rows->len; i++) {
        VerdictRow *row = verdict->rows->pdata[i];
        row->cells[column] = score_cell(kind, bounds, sum / averaged, 0, &work[i - first_average]);
    }
}

static bool compare(Trial *trial, unsigned column, GError **error)
{
    const Comparison *comparison = verdict_comparison(trial->verdict, column);
    g_autofree Reading *readings = g_new0(Reading, trial->subjects->len);
    if (!check_comparison(trial->acct, comparison, error) ||
        !trial->source->read(trial->source, comparison, (const Subject *)trial->subjects->data,
                             readings, trial->subjects->len, error))
        return false;
    check_unknown(trial, comparison, readings);
    fill_column(trial, column, readings + ASK_ROWS);
    return true;
}

static void check_row(Verdict *verdict, const VerdictRow *row)
{
    static const Status precedence[] = {STATUS_WRONG_COUNT, STATUS_MISSING, STATUS_OUT_OF_RANGE};
    for (size_t i = 0; i < G_N_ELEMENTS(precedence); i++)
        for (unsigned column = 0; column < verdict_columns(verdict); column++)
            if (verdict_cell_status(verdict, row, column) == precedence[i])
                convict(verdict, precedence[i]);
}

static bool check_calls(Trial *trial, const char *root, GError **error)
{
    g_autoptr(GPtrArray) callees = g_ptr_array_new();
    Calls calls = {.callees = callees};
    if (!trial->source->calls(trial->source, root, &calls, error))
        return false;
    if (!calls.has_caller) {
        add_fault(trial->verdict, STATUS_CALLERS, root, "%s has no caller", root);
        return true;
    }

    g_autoptr(NameIndex) index = name_index_new();
    name_index_add(index, root, 0);
    for (unsigned i = 0; i < callees->len; i++)
        name_index_add(index, callees->pdata[i], 0);
    for (unsigned i = 0; i < trial->acct->rows->len; i++) {
        const char *name = ((const AcctRow *)trial->acct->rows->pdata[i])->name;
        g_autoptr(GArray) found = name_index_find(index, name);
        bool is_function =
            !is_bookkeeping(name) && !g_str_equal(name, NAME_TRUNCATED) && !name_range_dots(name);
        if (is_function && !found->len)
            add_fault(trial->verdict, STATUS_CALLERS, name, "%s does not call %s", root, name);
    }
    return true;
}

Verdict *verdict_new(const Acct *acct, Ruleset *rules, Source *source, const Terms *terms,
                     GError **error)
{
    if (!rules->comparisons->len && !compare_by_header(acct, rules, source, error))
        return NULL;
    g_autoptr(Verdict) verdict = g_new(Verdict, 1);
    *verdict = (Verdict){
        .rules = rules,
        .terms = *terms,
        .rows = g_ptr_array_new_with_free_func(g_free),
        .faults = g_ptr_array_new_with_free_func(fault_free),
    };
    g_autoptr(GArray) subjects = g_array_new(false, false, sizeof(Subject));
    Trial trial = {.verdict = verdict, .acct = acct, .source = source, .subjects = subjects};

    check_inputs(&trial);
    lay_out(&trial);
    for (unsigned column = 0; column < verdict_columns(verdict); column++)
        if (!compare(&trial, column, error))
            return NULL;
    for (unsigned i = 0; i < verdict->rows->len; i++)
        check_row(verdict, verdict->rows->pdata[i]);
    if (terms->callees_of && !check_calls(&trial, terms->callees_of, error))
        return NULL;
    return g_steal_pointer(&verdict);
}

void verdict_free(Verdict *verdict)
{
    g_ptr_array_unref(verdict->rows);
    g_ptr_array_unref(verdict->faults);
    g_free(verdict);
}

bool verdict_marks(const Verdict *verdict, const VerdictRow *row, unsigned column)
{
    return verdict_test(verdict, &row->cells[column])->out && !row->acct->advisory;
}

bool verdict_marks_row(const Verdict *verdict, const VerdictRow *row)
{
    for (unsigned column = 0; column < verdict_columns(verdict); column++)
        if (verdict_marks(verdict, row, column))
            return true;
    return false;
}

Status verdict_cell_status(const Verdict *verdict, const VerdictRow *row, unsigned column)
{
    if (!verdict_marks(verdict, row, column))
        return STATUS_AGREES;
    if (verdict_comparison(verdict, column)->kind == KIND_COUNT)
        return STATUS_WRONG_COUNT;
    if (row->cells[column].profile > 0)
        return STATUS_OUT_OF_RANGE;
    return verdict->terms.allow_missing ? STATUS_AGREES : STATUS_MISSING;
}
