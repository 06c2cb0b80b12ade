#include "rules/outline.h"

#include <glib.h>
#include <string.h>

#define DIGITS "0123456789"

/* Suffixes that say where a part begins. A number follows most, and more suffixes may follow. */
static const struct {
    const char *text;
    bool numbered; /* without its number it could be a Go or Java name */
    bool mangled;  /* only C++ has it, and other languages name methods so */
} suffixes[] = {
    {.text = ".cold"},
    {.text = ".part", .numbered = true},
    {.text = ".isra", .numbered = true},
    {.text = ".constprop", .numbered = true},
    {.text = ".clone", .numbered = true},
    {.text = ".simdclone", .numbered = true},
    {.text = ".lto_priv", .numbered = true},
    {.text = ".localalias"},
    {.text = "._omp_fn", .numbered = true},
    {.text = "._omp_cpyfn", .numbered = true},
    {.text = "._loopfn", .numbered = true},
    {.text = ".llvm", .numbered = true},
    {.text = ".specialized", .numbered = true},
    {.text = ".__uniq", .numbered = true},
    {.text = ".__part", .numbered = true},
    {.text = ".omp_outlined"},
    {.text = ".omp_outlined_debug__"},
    {.text = ".omp.reduction.reduction_func"},
    {.text = ".actor", .mangled = true},
    {.text = ".resume", .mangled = true},
    {.text = ".destroy", .mangled = true},
    {.text = ".cleanup", .mangled = true},
};

static bool is_suffix(const char *dot, bool mangled)
{
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        if (!g_str_has_prefix(dot, suffixes[i].text) || (suffixes[i].mangled && !mangled))
            continue;
        const char *rest = dot + strlen(suffixes[i].text);
        if (rest[0] == '.' ? !suffixes[i].numbered || g_ascii_isdigit(rest[1])
                           : !rest[0] && !suffixes[i].numbered)
            return true;
    }
    return false;
}

/* GCC names a coroutine's body after its frame's type, `<length><owner>.Frame`. */
static char *coroutine_owner(const char *name)
{
    const char *type = strstr(name, ".Frame.");
    if (!type)
        return NULL;
    const char *end = type + strlen(".Frame");
    for (const char *at = name; at < type; at++) {
        char *owner;
        if (g_ascii_isdigit(*at) && g_ascii_strtoll(at, &owner, 10) == end - owner)
            return g_strndup(owner, type - owner);
    }
    return NULL;
}

static const char *find_linker_suffix(const char *name, bool mangled)
{
    const char *first = strchr(name, '.');
    if (!first || first == name)
        return NULL;
    for (const char *dot = first; dot; dot = strchr(dot + 1, '.'))
        if (is_suffix(dot, mangled))
            return dot;
    /* Link-time optimisation tells static functions of one name apart by a bare number. */
    size_t digits = strspn(first + 1, DIGITS);
    return digits && !first[1 + digits] ? first : NULL;
}

/* The marks of gprofng, of GNU's demangler and of LLVM's. */
static const char *find_printed_suffix(const char *name)
{
    static const char *const marks[] = {" -- ", " [clone .", " (."};
    const char *first = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
        const char *at = strstr(name, marks[i]);
        if (at && at > name && at[strlen(marks[i])] != '.' && (!first || at < first))
            first = at;
    }
    return first;
}

char *outline_owner(const char *name)
{
    const char *printed = find_printed_suffix(name);
    g_autofree char *stem = printed ? g_strndup(name, printed - name) : g_strdup(name);
    bool mangled = g_str_has_prefix(stem, "_Z");
    char *coroutine = mangled ? coroutine_owner(stem) : NULL;
    if (coroutine)
        return coroutine;
    const char *suffix = find_linker_suffix(stem, mangled);
    if (suffix)
        stem[suffix - stem] = '\0';
    return printed || suffix ? g_steal_pointer(&stem) : NULL;
}

bool outline_is_orphan(const char *name)
{
    return g_str_has_prefix(name, ".omp_outlined.");
}

bool outline_is_fork(const char *name)
{
    return g_str_has_prefix(name, "__kmpc_fork_");
}
