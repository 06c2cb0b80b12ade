#include "format/nearest.h"

#include <stdbool.h>
#include <string.h>

enum {
    MOST_NAMES = 4,
    MOST_EDITS = 3,
    CONTAINS = MOST_EDITS + 1, /* ranks after every real misspelling */
    FAR,
};

static bool same_letter(char a, char b)
{
    return g_ascii_tolower(a) == g_ascii_tolower(b);
}

/* Whether `edits` insertions, deletions, replacements and swaps can turn `a` into `b`. */
static bool within(const char *a, const char *b, guint edits)
{
    while (*a && same_letter(*a, *b)) {
        a++;
        b++;
    }
    if (!*a || !*b)
        return strlen(a) + strlen(b) <= edits;
    if (edits-- == 0)
        return false;
    return within(a + 1, b + 1, edits) || within(a + 1, b, edits) || within(a, b + 1, edits) ||
           (same_letter(a[0], b[1]) && same_letter(a[1], b[0]) && within(a + 2, b + 2, edits));
}

static guint distance(const char *wanted, const char *name)
{
    size_t length = strlen(wanted);
    for (guint edits = 0; edits <= MIN(MOST_EDITS, (length + 1) / 3); edits++)
        if (within(wanted, name, edits))
            return edits;
    return length >= 3 && strcasestr(name, wanted) ? CONTAINS : FAR;
}

void nearest_init(Nearest *nearest, const char *wanted)
{
    *nearest = (Nearest){wanted, CONTAINS, g_ptr_array_new_with_free_func(g_free)};
}

void nearest_clear(Nearest *nearest)
{
    g_clear_pointer(&nearest->names, g_ptr_array_unref);
}

void nearest_offer(Nearest *nearest, const char *name)
{
    guint found = distance(nearest->wanted, name);
    if (found < nearest->distance) {
        nearest->distance = found;
        g_ptr_array_set_size(nearest->names, 0);
    }
    if (found == nearest->distance && nearest->names->len < MOST_NAMES &&
        !g_ptr_array_find_with_equal_func(nearest->names, name, g_str_equal, NULL))
        g_ptr_array_add(nearest->names, g_strdup(name));
}

char *nearest_hint(const Nearest *nearest)
{
    GString *hint = g_string_new("");
    for (guint i = 0; i < nearest->names->len; i++) {
        bool last = i + 1 == nearest->names->len;
        const char *joint = last ? " or " : ", ";
        g_string_append_printf(hint, "%s%s%s", i == 0 ? "; did you mean " : joint,
                               (char *)nearest->names->pdata[i], last ? "?" : "");
    }
    return g_string_free(hint, false);
}
