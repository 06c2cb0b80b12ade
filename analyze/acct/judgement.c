#include "analyze/acct/judgement.h"

/* Files that gprofng's checker finds in the current folder, and the root that it checks. */
#define DEFAULT_RULES "rules.txt"
#define CALLS_REPORT "caller_callee.out"
#define DEFAULT_ROOT "MAIN"

static bool check_usage(const Request *request, unsigned *interval_column, GError **error)
{
    const char *column = request_value(request, "interval-column");
    bool listing = request_has(request, "listing");
    if (listing == (request->profile != NULL))
        return error_usage(error, "--acct needs either an experiment or --listing FILE");
    if (column && (!input_index(column, INPUT_MAX_COLUMNS, interval_column) || !*interval_column))
        return error_usage(error, "--interval-column needs a column from 1 to %d, not '%s'",
                           INPUT_MAX_COLUMNS, column);
    if (column && listing)
        return error_usage(error, "--interval-column needs an experiment; a listing has no marks");
    if (column && request->filter.interval)
        return error_usage(error, "--interval-column chooses the intervals, so drop --interval");
    return true;
}

static bool load_acct(Judgement *judgement, const char *path, unsigned interval_column,
                      GError **error)
{
    g_autoptr(Input) input = input_load(path, STATUS_UNREADABLE, error);
    judgement->acct = input ? acct_parse(input, interval_column, error) : NULL;
    return judgement->acct != NULL;
}

static bool load_rules(Judgement *judgement, const char *path, GError **error)
{
    judgement->rules = ruleset_new();
    if (!path && !g_file_test(DEFAULT_RULES, G_FILE_TEST_EXISTS))
        return true;
    g_autoptr(Input) input = input_load(path ? path : DEFAULT_RULES, STATUS_WRONG_RULE, error);
    return input && ruleset_parse(judgement->rules, input, error);
}

static Source *load_listing(Judgement *judgement, const char *path, Terms *terms, GError **error)
{
    g_autoptr(Input) input = input_load(path, STATUS_UNREADABLE, error);
    judgement->listing = input ? listing_parse(input, judgement->rules, error) : NULL;
    if (!judgement->listing)
        return NULL;
    if (!terms->callees_of && g_file_test(CALLS_REPORT, G_FILE_TEST_EXISTS))
        terms->callees_of = DEFAULT_ROOT;
    if (terms->callees_of) {
        Input *report = input_load(CALLS_REPORT, STATUS_CALLERS, error);
        if (!report)
            return NULL;
        listing_take_calls(judgement->listing, report);
    }
    return listing_source(judgement->listing);
}

static bool is_switched_on(const char *variable)
{
    const char *value = g_getenv(variable);
    return value && *value && !g_str_equal(value, "0");
}

Judgement *judgement_new(const Request *request, GError **error)
{
    g_autoptr(Judgement) judgement = g_new0(Judgement, 1);
    unsigned interval_column = 0;
    if (!check_usage(request, &interval_column, error) ||
        !load_acct(judgement, request_value(request, "acct"), interval_column, error) ||
        !load_rules(judgement, request_value(request, "rules"), error))
        return NULL;

    Terms terms = {
        .strict = request_has(request, "strict"),
        .average = request_has(request, "average"),
        .callees_of = request_value(request, "callees-of"),
        .allow_unknown = is_switched_on("ACCT_FILTER") || is_switched_on("NOJAVA"),
        .allow_missing = is_switched_on("ACCT_FILTER"),
    };
    if (request->profile)
        judgement->experiment =
            profile_source_new(request->profile, &request->filter, judgement->acct->mhz);
    Source *source = request->profile ? &judgement->experiment->source
                                      : load_listing(judgement, request_value(request, "listing"),
                                                     &terms, error);
    if (source)
        judgement->verdict = verdict_new(judgement->acct, judgement->rules, source, &terms, error);
    return judgement->verdict ? g_steal_pointer(&judgement) : NULL;
}

void judgement_free(Judgement *judgement)
{
    g_clear_pointer(&judgement->verdict, verdict_free);
    g_clear_pointer(&judgement->experiment, profile_source_free);
    g_clear_pointer(&judgement->listing, listing_free);
    g_clear_pointer(&judgement->rules, ruleset_free);
    g_clear_pointer(&judgement->acct, acct_free);
    g_free(judgement);
}

static void put_cell(Table *table, const Verdict *verdict, const VerdictRow *row, unsigned column)
{
    const Score *cell = &row->cells[column];
    g_autofree char *name = results_row_name(row);
    table_put_text(table, name);
    table_put_text(table, verdict_comparison(verdict, column)->label);
    table_put_number(table, cell->acct);
    table_put_number(table, cell->profile);
    table_put_number(table, cell->diff);
    table_put_number(table, cell->rate);
    table_put_number(table, verdict_test(verdict, cell)->range);
    table_put_integer(table, row->acct->advisory);
    table_put_integer(table, verdict_cell_status(verdict, row, column) != STATUS_AGREES);
}

Table *judgement_table(const Judgement *judgement)
{
    static const char *const numbers[] = {"acct", "profile", "diff", "error", "range"};
    const Verdict *verdict = judgement->verdict;
    Table *table = table_new();
    table->whole = true;
    table_add_column(table, "name", CELL_NAME);
    table_add_column(table, "metric", CELL_TEXT);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        table_add_column(table, numbers[i], CELL_REAL);
    table_add_column(table, "advisory", CELL_FLAG);
    table_add_column(table, "failed", CELL_FLAG);
    for (unsigned i = 0; i < verdict->rows->len; i++)
        for (unsigned column = 0; column < verdict_columns(verdict); column++)
            put_cell(table, verdict, verdict->rows->pdata[i], column);
    return table;
}
