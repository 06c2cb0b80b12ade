#include "rules/listing.h"

#include "rules/callers.h"
#include "rules/names.h"
#include "rules/outline.h"

#include <math.h>
#include <string.h>

/* A listing does not say how it was sampled, so take gprofng's default period. */
#define PERIOD 0.01

typedef struct {
    Kind kind;     /* of an inclusive time, where the heading could be understood */
    int exclusive; /* then the column of the same exclusive time, or -1 */
} Column;

struct Listing {
    Source source;
    char *path;
    unsigned columns;
    Column column[INPUT_MAX_COLUMNS];
    GArray *values; /* row after row, the total first */
    NameIndex *names;
    Input *calls;
};

typedef struct {
    char *owner;
    unsigned row;
} Part;

static double *row_values(const Listing *listing, unsigned row)
{
    return &g_array_index(listing->values, double, (size_t)row * listing->columns);
}

static GPtrArray *split_words(char *line)
{
    GPtrArray *words = g_ptr_array_new();
    while (*line)
        g_ptr_array_add(words, input_word(&line));
    return words;
}

static bool opens_title(const char *word)
{
    return g_ascii_strncasecmp(word, "excl.", 5) == 0 || g_ascii_strncasecmp(word, "incl.", 5) == 0;
}

/* The metrics' titles. Each starts in the heading's first line and may have a word in the next:
 *
 *     Excl. Total   Incl. Total    Name
 *     CPU           CPU
 *      sec.      %   sec.      %
 */
static GPtrArray *parse_titles(char **lines, unsigned count)
{
    g_autoptr(GPtrArray) titles = g_ptr_array_new_with_free_func(g_free);
    for (unsigned line = 0; line < count; line++) {
        g_autoptr(GPtrArray) words = split_words(lines[line]);
        if (words->len > 4 * INPUT_MAX_COLUMNS || (line > 0 && words->len != titles->len))
            return NULL;
        for (unsigned i = 0; i < words->len; i++) {
            if (line == 0 && opens_title(words->pdata[i]))
                g_ptr_array_add(titles, g_strdup(""));
            if (g_ascii_strcasecmp(words->pdata[i], "name") == 0)
                break;
            void **title = &titles->pdata[line == 0 ? titles->len - 1 : i];
            g_autofree char *start = *title;
            *title = g_strconcat(start, words->pdata[i], NULL);
        }
    }
    return g_steal_pointer(&titles);
}

/* Learns the columns of a listing of times. Any other heading leaves them to the rules. */
static void parse_heading(Listing *listing, GPtrArray *lines)
{
    if (lines->len < 2 || lines->len > 4)
        return;
    g_autoptr(GPtrArray) titles = parse_titles((char **)lines->pdata, lines->len - 1);
    g_autoptr(GPtrArray) units = split_words(lines->pdata[lines->len - 1]);
    if (!titles || units->len != listing->columns)
        return;
    unsigned seconds[INPUT_MAX_COLUMNS], count = 0;
    for (unsigned i = 0; i < units->len; i++)
        if (g_ascii_strcasecmp(units->pdata[i], "sec.") == 0)
            seconds[count++] = i;
    for (unsigned i = 0; count == titles->len && i < count; i++) {
        const char *title = titles->pdata[i];
        Column *column = &listing->column[seconds[i]];
        column->kind = kind_of_title(title);
        for (unsigned k = 0; column->kind != KIND_NONE && k < count; k++)
            if (k != i && g_ascii_strcasecmp(title + 2, (char *)titles->pdata[k] + 2) == 0)
                column->exclusive = (int)seconds[k];
    }
}

static bool is_first_row(const char *line)
{
    return input_has_number(line) &&
           (g_str_has_suffix(line, NAME_TOTAL) || g_str_has_suffix(line, "<Stack-unwind-failed>"));
}

/* Returns the first row, which tells how many columns there are. */
static char *parse_preamble(Listing *listing, Input *input, GError **error)
{
    g_autoptr(GPtrArray) heading = g_ptr_array_new();
    char *line;
    while ((line = input_line(input)) && !is_first_row(line)) {
        if (opens_title(line))
            g_ptr_array_set_size(heading, 0);
        if (opens_title(line) || heading->len)
            g_ptr_array_add(heading, line);
    }
    if (!line) {
        g_set_error(error, STATUS_ERROR, input->status,
                    "%s: not a function listing: it has no row of numbers for " NAME_TOTAL,
                    input->path);
        return NULL;
    }
    g_autofree char *copy = g_strdup(line);
    g_autoptr(GPtrArray) words = split_words(copy);
    listing->columns = MAX(words->len - 1, 1);
    if (listing->columns > INPUT_MAX_COLUMNS) {
        (void)input_fail(input, error, "more than the limit of %d columns", INPUT_MAX_COLUMNS);
        return NULL;
    }
    parse_heading(listing, heading);
    return line;
}

static unsigned add_row(Listing *listing, const char *name)
{
    unsigned row = listing->values->len / listing->columns;
    g_array_set_size(listing->values, listing->values->len + listing->columns);
    name_index_add(listing->names, name, row);
    if (g_str_has_prefix(name, NAME_NO_STACK " "))
        name_index_add(listing->names, NAME_NO_STACK, row);
    return row;
}

static bool parse_row(Listing *listing, Input *input, char *line, GArray *parts, GError **error)
{
    double values[INPUT_MAX_COLUMNS];
    for (unsigned i = 0; i < listing->columns; i++)
        if (!input_number(input, input_word(&line), &values[i], error))
            return false;
    if (!*line || input_has_number(line))
        return input_fail(input, error, "expected %u number(s) and a name", listing->columns);
    Part part = {.owner = outline_owner(line), .row = add_row(listing, line)};
    memcpy(row_values(listing, part.row), values, listing->columns * sizeof *values);
    if (part.owner)
        g_array_append_val(parts, part);
    return true;
}

/* A part that fits into the time of its owner's callees is taken to be one of them, and so to be
 * in the owner's inclusive time already. */
static void add_part(Listing *listing, double *owner, const double *part)
{
    const double *total = row_values(listing, 0);
    double sum[INPUT_MAX_COLUMNS];
    for (unsigned i = 0; i < listing->columns; i++) {
        int exclusive = listing->column[i].exclusive;
        bool nested = exclusive >= 0 && part[i] <= owner[i] - owner[exclusive] + PERIOD / 2;
        sum[i] = nested ? owner[i] : owner[i] + part[i];
        if (listing->column[i].kind != KIND_NONE)
            sum[i] = fmin(sum[i], total[i]);
    }
    memcpy(owner, sum, listing->columns * sizeof *sum);
}

/* The set of rows that calculation rules name. */
static GHashTable *find_named_rows(const Listing *listing, const Ruleset *rules)
{
    GHashTable *rows = g_hash_table_new(NULL, NULL);
    g_autoptr(GList) calculations = g_hash_table_get_values(rules->calculations);
    for (const GList *calculation = calculations; calculation; calculation = calculation->next) {
        for (char **term = calculation->data; *term; term++) {
            g_autoptr(GArray) found = name_index_find(listing->names, term_function(*term));
            for (unsigned i = 0; i < found->len; i++)
                g_hash_table_add(rows, GUINT_TO_POINTER(g_array_index(found, unsigned, i)));
        }
    }
    return rows;
}

static void add_parts(Listing *listing, const GArray *parts, const Ruleset *rules)
{
    g_autoptr(GHashTable) named = find_named_rows(listing, rules);
    for (unsigned i = 0; i < parts->len; i++) {
        const Part *part = &g_array_index(parts, Part, i);
        if (g_hash_table_contains(named, GUINT_TO_POINTER(part->row)))
            continue;
        g_autoptr(GArray) found = name_index_find(listing->names, part->owner);
        unsigned owner =
            found->len ? g_array_index(found, unsigned, 0) : add_row(listing, part->owner);
        add_part(listing, row_values(listing, owner), row_values(listing, part->row));
    }
}

static bool find_kind(const Listing *listing, Kind kind, unsigned *column)
{
    for (*column = 0; *column < listing->columns; ++*column)
        if (listing->column[*column].kind == kind)
            return true;
    return false;
}

static bool offers(Source *source, Kind kind)
{
    unsigned column;
    return find_kind((Listing *)source, kind, &column);
}

/* A rule written for an experiment may name its kind's metric in place of a column. */
static bool find_column(const Listing *listing, const Comparison *comparison, unsigned *column,
                        GError **error)
{
    const char *metric = comparison->metric;
    if (metric && input_index(metric, listing->columns - 1, column))
        return true;
    Kind kind = metric ? kind_of_title(metric) : comparison->kind;
    if (kind != KIND_NONE && find_kind(listing, kind, column))
        return true;
    return status_fail(error, STATUS_WRONG_RULE, "%s: %s has no column '%s'; it has 0 to %u",
                       comparison->origin, listing->path, metric, listing->columns - 1);
}

static bool read_values(Source *source, const Comparison *comparison, const Subject *subjects,
                        Reading *readings, size_t count, GError **error)
{
    const Listing *listing = (Listing *)source;
    unsigned column;
    if (!find_column(listing, comparison, &column, error))
        return false;
    double total = row_values(listing, 0)[column];
    for (size_t i = 0; i < count; i++) {
        Reading *reading = &readings[i];
        g_autoptr(GArray) rows = name_index_find(listing->names, subjects[i].name);
        for (unsigned k = 0; k < rows->len; k++)
            reading->value += row_values(listing, g_array_index(rows, unsigned, k))[column];
        if (!kind_is_time(comparison->kind))
            continue;
        reading->grain = PERIOD;
        if (reading->value > 0 && reading->value < total)
            reading->variance = PERIOD * reading->value * (1 - reading->value / total);
    }
    return true;
}

static bool read_calls(Source *source, const char *root, Calls *calls, GError **error)
{
    return callers_parse(((Listing *)source)->calls, root, calls, error);
}

static void part_clear(void *data)
{
    g_free(((Part *)data)->owner);
}

Listing *listing_parse(Input *input, const Ruleset *rules, GError **error)
{
    g_autoptr(Listing) listing = g_new(Listing, 1);
    *listing = (Listing){
        .source = {.read = read_values, .calls = read_calls, .offers = offers},
        .path = g_strdup(input->path),
        .values = g_array_new(false, true, sizeof(double)),
        .names = name_index_new(),
    };
    for (unsigned i = 0; i < INPUT_MAX_COLUMNS; i++)
        listing->column[i] = (Column){KIND_NONE, -1};

    g_autoptr(GArray) parts = g_array_new(false, false, sizeof(Part));
    g_array_set_clear_func(parts, part_clear);
    char *line = parse_preamble(listing, input, error);
    if (!line)
        return NULL;
    for (; line; line = input_line(input))
        if (!parse_row(listing, input, line, parts, error))
            return NULL;
    add_parts(listing, parts, rules);
    return g_steal_pointer(&listing);
}

void listing_free(Listing *listing)
{
    g_free(listing->path);
    g_array_unref(listing->values);
    name_index_free(listing->names);
    g_clear_pointer(&listing->calls, input_free);
    g_free(listing);
}

void listing_take_calls(Listing *listing, Input *report)
{
    listing->calls = report;
}

Source *listing_source(Listing *listing)
{
    return &listing->source;
}
