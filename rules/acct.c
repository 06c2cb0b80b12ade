#include "rules/acct.h"

#include <math.h>
#include <string.h>

typedef struct {
    Acct *acct;
    Input *input;
    unsigned interval_column, first_row_line;
    GHashTable *rows; /* the set of acct->rows */
} Parser;

static void row_free(void *data)
{
    AcctRow *row = data;
    g_free(row->name);
    g_free(row);
}

static guint row_hash(const void *data)
{
    const AcctRow *row = data;
    return g_str_hash(row->name) * 31 + row->interval;
}

static int row_compare(const AcctRow *a, const AcctRow *b)
{
    int order = strcmp(a->name, b->name);
    return order ? order : (a->interval > b->interval) - (a->interval < b->interval);
}

static gboolean row_equal(const void *a, const void *b)
{
    return row_compare(a, b) == 0;
}

static int row_order(const void *a, const void *b)
{
    return row_compare(*(AcctRow *const *)a, *(AcctRow *const *)b);
}

static bool is_one_of(const char *word, const char *const *words)
{
    while (*words && g_ascii_strcasecmp(word, *words) != 0)
        words++;
    return *words != NULL;
}

#define IS_ONE_OF(word, ...) is_one_of(word, (const char *const[]){__VA_ARGS__, NULL})

static void note_line(const Parser *parser, unsigned *first, bool applies)
{
    if (applies && !*first)
        *first = parser->input->line;
}

/* Titles are not delimited, and some have several words: "Incl. Total Incl. Sync. Wait Name". */
static void parse_titles(Acct *acct, char *line)
{
    while (*line && acct->titles < INPUT_MAX_COLUMNS) {
        const char *word = input_word(&line), *scope = "";
        if (IS_ONE_OF(word, "name", "function"))
            break;
        if (acct->titles && (IS_ONE_OF(word, "wait", "time") || *word == '(' || *word == '['))
            continue;
        if (IS_ONE_OF(word, "incl.", "incl", "inclusive", "excl.", "excl", "exclusive")) {
            scope = word;
            word = input_word(&line);
        }
        g_autofree char *title = g_strconcat(scope, word, NULL);
        acct->column[++acct->titles].kind = kind_of_title(title);
    }
}

static bool parse_header(Parser *parser, GError **error)
{
    Acct *acct = parser->acct;
    for (char *line; (line = input_line(parser->input));) {
        const char *word = input_word(&line);
        if (IS_ONE_OF(word, "mhz:") && input_has_number(line))
            acct->mhz = g_ascii_strtod(g_strdelimit(line, ",", '.'), NULL);
        if (IS_ONE_OF(word, "x") && input_has_number(line))
            return input_fail(parser->input, error,
                              "a row before the header; begin with a line such as "
                              "'X Incl. Total Incl. CPU Name'");
        if (IS_ONE_OF(word, "x") && *line) {
            acct->header_line = parser->input->line;
            parse_titles(acct, line);
            return true;
        }
    }
    return status_fail(error, STATUS_UNREADABLE, "%s: %s", acct->path,
                       parser->input->line ? "no header: no line starts with X and a blank"
                                           : "the file is empty");
}

/* Whether what follows a row's numbers begins with one more, damaged. A name starts with a digit
 * only if it is an address range or a place in a library. */
static bool is_damaged_number(const char *rest)
{
    g_autofree char *word = g_strndup(rest, strcspn(rest, " \t"));
    if (IS_ONE_OF(word, "nan", "inf", "n/a"))
        return rest[strlen(word)] != '\0';
    if (g_ascii_isdigit(*word))
        return !g_str_has_prefix(word, "0x") && !strstr(word, "+0x");
    return *word == '+' || *word == '-';
}

static bool parse_numbers(Parser *parser, char **line, double *values, GError **error)
{
    Acct *acct = parser->acct;
    unsigned count = 0;
    while (input_has_number(*line) || is_damaged_number(*line)) {
        if (++count > INPUT_MAX_COLUMNS)
            return input_fail(parser->input, error, "more than the limit of %d columns",
                              INPUT_MAX_COLUMNS);
        const char *word = input_word(line), *comma = strchr(word, ',');
        if (!input_number(parser->input, word, &values[count], error))
            return false;
        note_line(parser, &acct->column[count].negative_line, values[count] < 0);
        note_line(parser, &acct->column[count].fraction_line,
                  values[count] != trunc(values[count]) ||
                      (comma && strlen(comma) == 4 && values[count] != 0));
    }
    if (!count)
        return input_fail(parser->input, error, "expected a number after the flag, not '%s'",
                          *line);
    if (!acct->columns) {
        acct->columns = count;
        parser->first_row_line = parser->input->line;
    }
    return count == acct->columns ||
           input_fail(parser->input, error, "%u number(s) before '%s', but line %u has %u", count,
                      *line, parser->first_row_line, acct->columns);
}

static bool cut_lost_signal_mark(char *name)
{
    if (!g_str_has_suffix(name, "*"))
        return false;
    char *mark = name + strlen(name) - 1;
    if (strstr(name, "operator") && !g_ascii_isspace(mark[-1]))
        return false;
    *mark = '\0';
    g_strchomp(name);
    return true;
}

static bool parse_interval(Parser *parser, const double *values, unsigned *interval, GError **error)
{
    if (parser->interval_column > parser->acct->columns)
        return status_fail(error, STATUS_WRONG_RULE, "--interval-column %u: %s has %u column(s)",
                           parser->interval_column, parser->acct->path, parser->acct->columns);
    double value = values[parser->interval_column];
    if (value < 1 || value > G_MAXINT || value != trunc(value))
        return input_fail(parser->input, error, "%g is not an interval; they count from 1", value);
    *interval = (unsigned)value;
    return true;
}

static bool add_row(Parser *parser, const AcctRow *key, const double *values, GError **error)
{
    Acct *acct = parser->acct;
    AcctRow *row = g_hash_table_lookup(parser->rows, key);
    if (!row) {
        if (acct->rows->len == ACCT_MAX_ROWS)
            return input_fail(parser->input, error, "more than the limit of %d rows",
                              ACCT_MAX_ROWS);
        row = g_malloc0(sizeof *row + (acct->columns + 1) * sizeof *values);
        *row = *key;
        row->name = g_strdup(key->name);
        g_ptr_array_add(acct->rows, row);
        g_hash_table_add(parser->rows, row);
    }
    row->lines++;
    for (unsigned i = 1; i <= acct->columns; i++)
        row->values[i] += values[i];
    return true;
}

static bool parse_row(Parser *parser, char *line, GError **error)
{
    const char *flag = input_word(&line);
    if (!IS_ONE_OF(flag, "x", "y"))
        return input_fail(parser->input, error, "a row starts with X or Y, not '%s'", flag);
    double values[INPUT_MAX_COLUMNS + 1] = {0};
    if (!parse_numbers(parser, &line, values, error))
        return false;
    note_line(parser, &parser->acct->lost_signal_line, cut_lost_signal_mark(line));
    if (!*line)
        return input_fail(parser->input, error, "the row has no name");
    AcctRow key = {.name = line, .advisory = IS_ONE_OF(flag, "y")};
    if (parser->interval_column && !parse_interval(parser, values, &key.interval, error))
        return false;
    return add_row(parser, &key, values, error);
}

static bool parse(Parser *parser, GError **error)
{
    if (!parse_header(parser, error))
        return false;
    for (char *line; (line = input_line(parser->input));)
        if (!parse_row(parser, line, error))
            return false;
    return parser->acct->rows->len || input_fail(parser->input, error, "no rows after the header");
}

Acct *acct_parse(Input *input, unsigned interval_column, GError **error)
{
    g_autoptr(Acct) acct = g_new0(Acct, 1);
    acct->path = g_strdup(input->path);
    acct->rows = g_ptr_array_new_with_free_func(row_free);
    for (size_t i = 0; i < G_N_ELEMENTS(acct->column); i++)
        acct->column[i].kind = KIND_NONE;

    g_autoptr(GHashTable) rows = g_hash_table_new(row_hash, row_equal);
    Parser parser = {
        .acct = acct, .input = input, .interval_column = interval_column, .rows = rows};
    if (!parse(&parser, error))
        return NULL;
    g_ptr_array_sort(acct->rows, row_order);
    acct->rounding = 0.5 * pow(10, -input->decimals);
    return g_steal_pointer(&acct);
}

void acct_free(Acct *acct)
{
    g_free(acct->path);
    g_ptr_array_unref(acct->rows);
    g_free(acct);
}
