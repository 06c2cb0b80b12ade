/* The names of all sources together: for --list-events, and for guessing what a wrong one meant. */
#include "collect/event/sources.h"
#include "collect/tracefs.h"
#include "format/nearest.h"

#include <string.h>
#include <unistd.h>

static const struct {
    const char *title;
    void (*names)(NameVisitor *visit, void *data);
    bool alike; /* if one opens, all do */
} SECTIONS[] = {
    {"Events that the kernel defines", generic_names, false},
    {"Events of this machine's PMUs", pmu_names, false},
    {"Events of this processor, from libpfm4", libpfm_names, false},
    /* Closing a tracepoint takes the kernel tens of milliseconds, and there are thousands. */
    {"Tracepoints", tracepoint_names, true},
};

static void offer_name(const char *name, G_GNUC_UNUSED const char *description, void *nearest)
{
    nearest_offer(nearest, name);
}

bool event_unknown(const char *name, GError **error)
{
    g_auto(Nearest) nearest;
    nearest_init(&nearest, name);
    for (size_t i = 0; i < G_N_ELEMENTS(SECTIONS); i++)
        SECTIONS[i].names(offer_name, &nearest);
    g_autofree char *hint = nearest_hint(&nearest);
    if (*hint)
        return error_usage(error, "no event is named %s%s", name, hint);

    g_autoptr(GError) hidden = NULL;
    int tracefs = tracefs_open(&hidden);
    if (tracefs >= 0)
        close(tracefs);
    else if (strchr(name, ':') && g_ascii_islower(*name) && !strstr(name, "::"))
        return error_usage(error, "event %s looks like a tracepoint: %s", name, hidden->message);
    return error_usage(error,
                       "no event is named %s on this machine; rec --list-events shows those "
                       "that there are",
                       name);
}

typedef struct {
    GString *text;
    const char *title; /* until it is printed */
    bool alike;
    guint opened, refused;
} Listing;

static bool opens(const char *name)
{
    g_autoptr(GPtrArray) events = event_list_new();
    return event_list_parse(events, name, NULL) && event_try(events->pdata[0], NULL);
}

static void list_name(const char *name, const char *description, void *data)
{
    Listing *listing = data;
    bool known = listing->alike && (listing->opened || listing->refused);
    if (!(known ? listing->opened : opens(name))) {
        listing->refused++;
        return;
    }
    if (listing->opened++ == 0)
        g_string_append_printf(listing->text, "%s:\n", listing->title);
    g_string_append_printf(listing->text, "  %-*s%s%s\n", *description ? 28 : 0, name,
                           *description ? "  " : "", description);
}

/* Says why a whole family is absent, by way of one of its members. */
static void explain_absence(GString *text, const char *name)
{
    g_autoptr(GPtrArray) events = event_list_new();
    g_autoptr(GError) error = NULL;
    if (!event_list_parse(events, name, &error) || !event_try(events->pdata[0], &error))
        g_string_append_printf(text, "Not listed: %s\n", error->message);
}

char *event_catalogue(void)
{
    GString *text = g_string_new("");
    for (size_t i = 0; i < G_N_ELEMENTS(SECTIONS); i++) {
        Listing listing = {text, SECTIONS[i].title, SECTIONS[i].alike, 0, 0};
        SECTIONS[i].names(list_name, &listing);
        if (listing.opened)
            g_string_append_c(text, '\n');
    }
    if (opens("mem:0x10000:w"))
        g_string_append(text,
                        "Breakpoints:\n  mem:SYMBOL[/LENGTH][:w|:rw|:x], or with an address\n\n");
    explain_absence(text, "cycles");
    explain_absence(text, "context-switches");
    explain_absence(text, "sched:sched_switch");
    return g_string_free(text, false);
}
