#include "rules/ruleset.h"

#include "rules/names.h"

#include <math.h>
#include <string.h>

#define KINDS "Count, Total, Cpu, Cycles, Cycles1 and Sync"

static void comparison_free(void *data)
{
    Comparison *comparison = data;
    g_free(comparison->metric);
    g_free(comparison->label);
    g_free(comparison->origin);
    g_free(comparison);
}

Ruleset *ruleset_new(void)
{
    Ruleset *rules = g_new(Ruleset, 1);
    rules->comparisons = g_ptr_array_new_with_free_func(comparison_free);
    rules->calculations =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_strfreev);
    for (Kind kind = 0; kind < KIND_NONE; kind++)
        rules->bounds[kind] = (Bounds){NAN, NAN};
    return rules;
}

void ruleset_free(Ruleset *rules)
{
    g_ptr_array_unref(rules->comparisons);
    g_hash_table_unref(rules->calculations);
    g_free(rules);
}

Comparison *ruleset_compare(Ruleset *rules, Kind kind, unsigned acct_column, const char *path,
                            unsigned line)
{
    Comparison *comparison = g_new(Comparison, 1);
    *comparison = (Comparison){
        .kind = kind,
        .acct_column = acct_column,
        .label = g_strdup(kind_name(kind)),
        .origin = g_strdup_printf("%s:%u", path, line),
    };
    g_ptr_array_add(rules->comparisons, comparison);
    return comparison;
}

char **ruleset_terms(const Ruleset *rules, const char *row)
{
    g_autofree char *key = name_without_blanks(row);
    return g_hash_table_lookup(rules->calculations, key);
}

/* Drops blanks and a comment, and turns `\s` into a blank. `a - b` becomes `a+-b`: as the name of
 * an absent function, `a-b` would count as 0 and nobody would notice. */
static char *squeeze(const char *line)
{
    GString *rule = g_string_new(NULL);
    bool calculates = false;
    for (const char *at = line; *at && !(*at == '#' && g_ascii_isspace(at[-1])); at++) {
        calculates |= *at == '=';
        if (calculates && at[0] == '-' && at[1] != '-' && g_ascii_isspace(at[-1]) &&
            !strchr("+=", rule->str[rule->len - 1]))
            g_string_append_c(rule, '+');
        if (at[0] == '\\' && at[1] == 's') {
            g_string_append_c(rule, ' ');
            at++;
        } else if (!g_ascii_isspace(*at)) {
            g_string_append_c(rule, *at);
        }
    }
    return g_string_free(rule, false);
}

static bool parse_comparison(Ruleset *rules, Input *input, const char *rule, GError **error)
{
    g_auto(GStrv) fields = g_strsplit(rule, ",", 5);
    unsigned count = g_strv_length(fields), column;
    if (count < 3 || count > 4 || !*fields[2])
        return input_fail(input, error,
                          "expected 'Kind, acct column, profile column[, label]' or "
                          "'name = a + b', or '#' before a comment");
    Kind kind = kind_named(fields[0]);
    if (kind == KIND_NONE)
        return input_fail(input, error, "'%s' is not a kind; they are " KINDS, fields[0]);
    if (!input_index(fields[1], INPUT_MAX_COLUMNS, &column) || !column)
        return input_fail(input, error, "'%s' is not an acct column from 1 to %d", fields[1],
                          INPUT_MAX_COLUMNS);
    if (rules->comparisons->len == RULESET_MAX_COMPARISONS)
        return input_fail(input, error, "more than the limit of %d comparisons",
                          RULESET_MAX_COMPARISONS);

    Comparison *comparison = ruleset_compare(rules, kind, column, input->path, input->line);
    comparison->metric = g_strdup(fields[2]);
    if (count == 4 && *fields[3]) {
        g_free(comparison->label);
        comparison->label = g_strdup(fields[3]);
    }
    return true;
}

/* Where the setting `Kind.range` or `Kind.limit` is kept, or NULL for any other name. */
static double *find_bound(Ruleset *rules, const char *name)
{
    g_auto(GStrv) parts = g_strsplit(name, ".", 2);
    Kind kind = parts[0] && parts[1] ? kind_named(parts[0]) : KIND_NONE;
    if (kind != KIND_NONE && g_ascii_strcasecmp(parts[1], "range") == 0)
        return &rules->bounds[kind].range;
    if (kind != KIND_NONE && g_ascii_strcasecmp(parts[1], "limit") == 0)
        return &rules->bounds[kind].limit;
    return NULL;
}

static bool parse_bound(Input *input, const char *name, const char *value, double *bound,
                        GError **error)
{
    bool is_limit = strcasestr(name, ".limit") != NULL;
    g_autofree char *number =
        g_strndup(value, strlen(value) - g_str_has_suffix(value, is_limit ? "%" : "s"));
    if (strchr(number, ' ') || !input_has_number(number))
        return input_fail(input, error, "'%s' is not a number of %s", value,
                          is_limit ? "percent" : "seconds or events");
    if (!input_number(input, number, bound, error))
        return false;
    return *bound >= 0 || input_fail(input, error, "%s is negative", name);
}

static bool parse_calculation(Ruleset *rules, Input *input, const char *name, const char *sum,
                              size_t *total_terms, GError **error)
{
    g_auto(GStrv) terms = g_strsplit(sum, "+", RULESET_MAX_TERMS + 1);
    if (!*name || !*terms || strchr(sum, '='))
        return input_fail(input, error, "expected 'name = a + b + -c'");
    for (char **term = terms; *term; term++) {
        if (!*term_function(*term))
            return input_fail(input, error, "a term of '%s' is empty", name);
        if (input_has_number(*term))
            return input_fail(input, error,
                              "'%s' is not a function; to set a tolerance write "
                              "'Kind.range =' or 'Kind.limit ='",
                              *term);
        if (++*total_terms > RULESET_MAX_TERMS)
            return input_fail(input, error, "more than the limit of %d terms", RULESET_MAX_TERMS);
    }
    g_hash_table_insert(rules->calculations, name_without_blanks(name), g_steal_pointer(&terms));
    return true;
}

/* Whether a line above the first rule is prose or its underline, and not a rule gone wrong. */
static bool is_title(const char *line)
{
    if (!line[strspn(line, "=-")])
        return true;
    size_t length = strcspn(line, ",; \t");
    g_autofree char *first = g_strndup(line, length);
    const char *gap = line + length, *second = gap + strspn(gap, ",; \t");
    bool has_fields = !*second || memchr(gap, ',', second - gap);
    return !strchr(line, '=') && !g_ascii_isdigit(*second) &&
           !(has_fields && kind_named(first) != KIND_NONE);
}

bool ruleset_parse(Ruleset *rules, Input *input, GError **error)
{
    size_t terms = 0;
    bool titled = false, begun = false;
    for (const char *line; (line = input_line(input));) {
        if (*line == '#')
            continue;
        begun = begun || !is_title(line);
        titled |= !begun;
        if (!begun)
            continue;
        g_autofree char *rule = squeeze(line);
        char *value = strchr(rule, '=');
        if (value)
            *value++ = '\0';
        double *bound = value ? find_bound(rules, rule) : NULL;
        bool parsed = bound   ? parse_bound(input, rule, value, bound, error)
                      : value ? parse_calculation(rules, input, rule, value, &terms, error)
                              : parse_comparison(rules, input, rule, error);
        if (!parsed)
            return false;
    }
    return begun || !titled || input_fail(input, error, "the file has text but no rule");
}
