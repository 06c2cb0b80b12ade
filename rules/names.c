#include "rules/names.h"

#include <string.h>

#define ANONYMOUS "(anonymous namespace)::"

typedef struct {
    char *parameters; /* NULL if the name has none */
    unsigned id;
} Overload;

struct NameIndex {
    GHashTable *overloads; /* stem -> GArray of Overload */
};

static bool is_identifier(char c)
{
    return g_ascii_isalnum(c) || c == '_' || c == ':';
}

/* The bracket that opens a name's parameter list, or else the name's end. */
static const char *find_parameters(const char *name)
{
    const char *end = name + strlen(name), *close = strrchr(name, ')');
    if (!close || strpbrk(close, ":>}"))
        return end;
    int depth = 0;
    for (const char *at = close; at > name; at--) {
        depth += (*at == ')') - (*at == '(');
        if (depth == 0)
            return at - name >= 8 && g_str_has_prefix(at - 8, "operator()") ? end : at;
    }
    return end;
}

/* Demangling prints a return type only before a template function. */
static const char *skip_return_type(const char *name, const char *end)
{
    const char *start = name;
    if (end == name || end[-1] != '>' || *name == '<')
        return start;
    int depth = 0;
    for (const char *at = name; at < end && strncmp(at, "operator", 8) != 0; at++) {
        depth += (strchr("<({", *at) != NULL) - (strchr(">)}", *at) != NULL);
        if (*at == ' ' && depth == 0)
            start = at + 1;
    }
    return start;
}

/* What all spellings and overloads of a name share. */
static char *make_stem(const char *name, const char *end)
{
    GString *stem = g_string_new(NULL);
    for (const char *at = skip_return_type(name, end); at < end; at++) {
        if (*at == '(' && strncmp(at, ANONYMOUS, strlen(ANONYMOUS)) == 0) {
            at += strlen(ANONYMOUS) - 1;
        } else if (*at == '[' && strncmp(at, "[abi:", 5) == 0) {
            while (at < end && *at != ']')
                at++;
        } else if (!g_ascii_isspace(*at)) {
            g_string_append_c(stem, *at);
        }
    }
    return g_string_free(stem, false);
}

/* People write `const char *` and `(void)`, and demanglers `char const*` and `()`. */
static char *make_parameters(const char *list)
{
    if (!*list)
        return NULL;
    GString *plain = g_string_new(NULL);
    unsigned constants = 0;
    for (const char *at = list; *at; at++) {
        if (strncmp(at, "const", 5) == 0 && !is_identifier(at[-1]) && !is_identifier(at[5])) {
            constants++;
            at += 4;
            continue;
        }
        if (strchr("*&)", *at))
            for (; constants; constants--)
                g_string_append(plain, "const");
        if (!g_ascii_isspace(*at))
            g_string_append_c(plain, *at);
    }
    if (constants)
        g_string_append(plain, "const");
    g_string_replace(plain, "(void)", "()", 1);
    g_string_replace(plain, "std::__cxx11::", "std::", 0);
    return g_string_free(plain, false);
}

static void overload_clear(void *data)
{
    g_free(((Overload *)data)->parameters);
}

NameIndex *name_index_new(void)
{
    NameIndex *index = g_new(NameIndex, 1);
    index->overloads =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    return index;
}

void name_index_free(NameIndex *index)
{
    g_hash_table_unref(index->overloads);
    g_free(index);
}

static void add_overload(NameIndex *index, const char *stem, const char *list, unsigned id)
{
    GArray *overloads = g_hash_table_lookup(index->overloads, stem);
    if (!overloads) {
        overloads = g_array_new(false, false, sizeof(Overload));
        g_array_set_clear_func(overloads, overload_clear);
        g_hash_table_insert(index->overloads, g_strdup(stem), overloads);
    }
    Overload overload = {make_parameters(list), id};
    g_array_append_val(overloads, overload);
}

/* A stem without its template arguments: all of them, or only those that end it. */
static char *drop_arguments(const char *stem, bool all)
{
    GString *bare = g_string_new(stem);
    const char *operator= strstr(stem, "operator");
    size_t at = operator&& all ? (size_t)(operator- stem) : bare->len, end = 0;
    for (int depth = 0; at-- > 1;) {
        if (stem[at] == '>' && depth++ == 0)
            end = at + 1;
        else if (stem[at] == '<' && stem[at + 1] != '=' && depth > 0 && --depth == 0)
            g_string_erase(bare, (gssize)at, (gssize)(end - at));
        if (!all && depth == 0)
            break;
    }
    return g_string_free(bare, false);
}

void name_index_add(NameIndex *index, const char *name, unsigned id)
{
    const char *list = find_parameters(name);
    g_autofree char *stem = make_stem(name, list);
    g_autofree char *function = drop_arguments(stem, false), *bare = drop_arguments(function, true);
    add_overload(index, stem, list, id);
    if (!g_str_equal(function, stem))
        add_overload(index, function, list, id);
    if (!g_str_equal(bare, function))
        add_overload(index, bare, list, id);
}

GArray *name_index_find(const NameIndex *index, const char *name)
{
    const char *list = find_parameters(name);
    g_autofree char *stem = make_stem(name, list), *parameters = make_parameters(list);
    const GArray *overloads = g_hash_table_lookup(index->overloads, stem);
    GArray *ids = g_array_new(false, false, sizeof(unsigned));
    for (unsigned i = 0; overloads && i < overloads->len; i++) {
        const Overload *overload = &g_array_index(overloads, Overload, i);
        if (!parameters || !overload->parameters || g_str_equal(parameters, overload->parameters))
            g_array_append_val(ids, overload->id);
    }
    return ids;
}

bool names_match(const char *a, const char *b)
{
    g_autoptr(NameIndex) index = name_index_new();
    name_index_add(index, a, 0);
    g_autoptr(GArray) ids = name_index_find(index, b);
    return ids->len > 0;
}

char *name_without_blanks(const char *name)
{
    char *copy = g_strdup(name), *to = copy;
    for (; *name; name++)
        if (!g_ascii_isspace(*name))
            *to++ = *name;
    *to = '\0';
    return copy;
}

const char *name_range_dots(const char *name)
{
    const char *dots = strstr(name, "..");
    bool is_range = dots && dots > name && dots[2] && *name != '.' && !strpbrk(name, "(<");
    return is_range ? dots : NULL;
}
