/* The kernel's tracepoints: GROUP:NAME. */
#include "collect/event/sources.h"
#include "collect/tracefs.h"

#include <string.h>
#include <unistd.h>

Lookup tracepoint_lookup(Event *event, const char *name, G_GNUC_UNUSED GError **error)
{
    g_auto(GStrv) parts = g_strsplit(name, ":", -1);
    int tracefs = g_strv_length(parts) == 2 ? tracefs_open(NULL) : -1;
    if (tracefs < 0)
        return LOOKUP_UNKNOWN;
    uint64_t id;
    bool found = tracefs_event_id(tracefs, parts[0], parts[1], &id);
    close(tracefs);
    if (!found)
        return LOOKUP_UNKNOWN;
    event_select(event, PERF_TYPE_TRACEPOINT, id);
    event->default_period = PERIOD_EVERY;
    /* The kernel credits a system call's tracepoints to the code that made the call. */
    event->kernel_only = !g_str_equal(parts[0], "syscalls");
    return LOOKUP_FOUND;
}

void tracepoint_names(NameVisitor *visit, void *data)
{
    int tracefs = tracefs_open(NULL);
    if (tracefs < 0)
        return;
    g_autofree char *text = tracefs_read(tracefs, "available_events");
    close(tracefs);
    g_auto(GStrv) names = g_strsplit(text ? g_strchomp(text) : "", "\n", -1);
    for (char **name = names; *name; name++)
        visit(*name, "", data);
}
