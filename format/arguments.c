#include "format/arguments.h"

#include "format/nearest.h"

static bool takes_value(const GOptionEntry *entry)
{
    return entry->arg != G_OPTION_ARG_NONE && !(entry->flags & G_OPTION_FLAG_NO_ARG);
}

static bool unknown_option(const char *word, const GOptionEntry *entries, GError **error)
{
    const char *name = word + strspn(word, "-");
    g_autofree char *typed = g_strdup_printf("--%.*s", (int)strcspn(name, "="), name);
    g_auto(Nearest) nearest;
    nearest_init(&nearest, typed);
    for (const GOptionEntry *entry = entries; entry->long_name && strlen(name) > 1; entry++) {
        g_autofree char *spelling = g_strconcat("--", entry->long_name, NULL);
        if (*entry->long_name)
            nearest_offer(&nearest, spelling);
    }
    g_autofree char *hint = nearest_hint(&nearest);
    return error_usage(error, "unknown option %s%s", word, *hint ? hint : "; --help lists them");
}

static const GOptionEntry *find_long(const GOptionEntry *entries, const char *name, size_t length)
{
    for (; entries->long_name; entries++)
        if (length && strlen(entries->long_name) == length &&
            strncmp(entries->long_name, name, length) == 0)
            return entries;
    return NULL;
}

static const GOptionEntry *find_short(const GOptionEntry *entries, char letter)
{
    for (; entries->long_name; entries++)
        if (entries->short_name == letter)
            return entries;
    return NULL;
}

/* Adds -ab1 as -a, -b and 1. False if a letter is unknown. */
static bool add_letters(GStrvBuilder *words, const char *letters, const GOptionEntry *entries,
                        bool *awaits_value)
{
    for (const char *c = letters; *c; c++) {
        const GOptionEntry *entry = find_short(entries, *c);
        if (!entry)
            return false;
        g_strv_builder_add(words, (char[]){'-', *c, '\0'});
        if (takes_value(entry)) {
            *awaits_value = !c[1];
            if (c[1])
                g_strv_builder_add(words, c + 1);
            break;
        }
    }
    return true;
}

static bool add_option(GStrvBuilder *words, const char *word, const GOptionEntry *entries,
                       bool *awaits_value)
{
    const char *name = word + strspn(word, "-");
    const GOptionEntry *entry = find_long(entries, name, strcspn(name, "="));
    /* -sort is a slip for --sort, and not -s ort. */
    if (name == word + 1)
        return !entry && add_letters(words, name, entries, awaits_value);
    g_strv_builder_add(words, word);
    *awaits_value = entry && takes_value(entry) && !strchr(name, '=');
    return entry && name == word + 2;
}

char **arguments_prepare(char **argv, const GOptionEntry *entries, bool has_command, GError **error)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    bool awaits_value = false, ended = false;
    for (char **word = argv; *word; word++) {
        bool is_free = word > argv && !awaits_value && !ended;
        bool is_option = is_free && **word == '-' && (*word)[1];
        ended |= is_option ? g_str_equal(*word, "--") : is_free && has_command;
        awaits_value = false;
        if (!is_option || ended) {
            g_strv_builder_add(words, *word);
        } else if (!add_option(words, *word, entries, &awaits_value)) {
            unknown_option(*word, entries, error);
            return NULL;
        }
    }
    return g_strv_builder_end(words);
}
