#include "rules/kind.h"

#include <glib.h>
#include <string.h>

const char *kind_name(Kind kind)
{
    static const char *const names[KIND_NONE] = {
        [KIND_COUNT] = "Count",   [KIND_TOTAL] = "Total",     [KIND_CPU] = "Cpu",
        [KIND_CYCLES] = "Cycles", [KIND_CYCLES1] = "Cycles1", [KIND_SYNC] = "Sync",
    };
    return names[kind];
}

Kind kind_named(const char *name)
{
    Kind kind = 0;
    while (kind < KIND_NONE && g_ascii_strcasecmp(name, kind_name(kind)) != 0)
        kind++;
    return kind;
}

Kind kind_of_title(const char *title)
{
    if (strcasestr(title, "excl") || strcasestr(title, "count"))
        return KIND_NONE;
    if (strcasestr(title, "cpu"))
        return KIND_CPU;
    if (strcasestr(title, "sync"))
        return KIND_SYNC;
    return strcasestr(title, "total") || strcasestr(title, "wall") ? KIND_TOTAL : KIND_NONE;
}
