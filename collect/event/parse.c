/* The grammar of -e:
 *
 *     list  = item {"," item}
 *     item  = event | "{" event {"," event} "}" [":" MODIFIERS]
 *     event = NAME {":" MODIFIERS} ["/" TERM {"," TERM} "/" [[":"] MODIFIERS]]
 */
#include "collect/event/sources.h"

#include <string.h>

#define MODIFIERS "ukhbpDeGHI"
/* After a name of libpfm4's, the other letters are its own masks and modifiers. */
#define LIBPFM_MODIFIERS "ukbp"

static void event_free(Event *event)
{
    g_free(event->name);
    g_free(event->watched_symbol);
    g_free(event->cpus);
    g_free(event);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Event, event_free)

GPtrArray *event_list_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)event_free);
}

bool event_parse_number(const char *text, uint64_t *number)
{
    bool hex = g_str_has_prefix(text, "0x");
    return g_ascii_string_to_unsigned(text + (hex ? 2 : 0), hex ? 16 : 10, 0, G_MAXUINT64, number,
                                      NULL);
}

static bool apply_modifiers(Event *event, const char *letters, GError **error)
{
    struct perf_event_attr *attr = &event->attr;
    char wrong = letters[strspn(letters, MODIFIERS ":")];
    if (wrong)
        return error_usage(error, "event %s: the modifiers are the letters " MODIFIERS ", not %s",
                           event->name, strchr(letters, wrong));
    if (strpbrk(letters, "ukh")) {
        event->levels_given = true;
        attr->exclude_user = !strchr(letters, 'u');
        attr->exclude_kernel = !strchr(letters, 'k');
        attr->exclude_hv = !strchr(letters, 'h');
    }
    if (strpbrk(letters, "GH")) {
        attr->exclude_guest = !strchr(letters, 'G');
        attr->exclude_host = !strchr(letters, 'H');
    }
    for (const char *letter = letters; *letter; letter++) {
        event->bpf |= *letter == 'b';
        attr->precise_ip += *letter == 'p' && attr->precise_ip < 3;
        attr->pinned |= *letter == 'D' && !event->follows_leader;
        attr->exclusive |= *letter == 'e' && !event->follows_leader;
        attr->exclude_idle |= *letter == 'I';
    }
    if (event->kernel_only && attr->exclude_kernel)
        return error_usage(error,
                           "event %s happens only in the kernel, so in user mode it would "
                           "always count 0: leave out the u",
                           event->name);
    return true;
}

/* `pmu` is NULL for an event that its name has already chosen. */
static bool apply_term(Event *event, const char *pmu, const char *term, GError **error)
{
    uint64_t period;
    if (g_str_has_prefix(term, "name=")) {
        g_free(event->name);
        event->name = g_strdup(term + strlen("name="));
        return *event->name || error_usage(error, "an event's name= is empty");
    }
    if (g_str_has_prefix(term, "period=")) {
        if (!event_parse_number(term + strlen("period="), &period) || (int64_t)period <= 0)
            return error_usage(error, "event %s: the period must be a positive whole number",
                               event->name);
        event->attr.sample_period = period;
        return true;
    }
    if (pmu)
        return pmu_apply_term(event, pmu, term, error);
    return error_usage(error, "event %s takes name= and period=, not %s", event->name, term);
}

/* The length of `name` without the modifiers that end it. */
static size_t bare_length(const char *name, const char *letters)
{
    size_t length = strlen(name);
    const char *colon;
    while ((colon = memrchr(name, ':', length)) && colon[1] &&
           colon + 1 + strspn(colon + 1, letters) == name + length &&
           !(colon == name + strlen("mem") && g_str_has_prefix(name, "mem")))
        length = (size_t)(colon - name);
    return length;
}

/* Finds the event, and cuts `name` down to what chose it. The rest is added to `modifiers`. */
static bool look_up(Event *event, char *name, GString *modifiers, GError **error)
{
    static const struct {
        Lookup (*lookup)(Event *event, const char *name, GError **error);
        const char *modifiers;
    } SOURCES[] = {
        {generic_lookup, MODIFIERS},
        {breakpoint_lookup, MODIFIERS},
        {tracepoint_lookup, MODIFIERS},
        {libpfm_lookup, LIBPFM_MODIFIERS},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(SOURCES); i++) {
        g_autofree char *bare = g_strndup(name, bare_length(name, SOURCES[i].modifiers));
        Lookup result = SOURCES[i].lookup(event, bare, error);
        if (result != LOOKUP_UNKNOWN) {
            g_string_append(modifiers, name + strlen(bare));
            return result == LOOKUP_FOUND;
        }
    }
    name[bare_length(name, MODIFIERS)] = '\0';
    return event_unknown(name, error);
}

/* The length of the name that begins `text`. In a breakpoint's, "/8" is a length and not a term. */
static size_t name_length(const char *text)
{
    size_t length = strcspn(text, "/,{}");
    if (g_str_has_prefix(text, "mem:") && text[length] == '/' && g_ascii_isdigit(text[length + 1]))
        length += 1 + strcspn(text + length + 1, "/,{}");
    return length;
}

static size_t event_length(const char *text)
{
    const char *end = text + name_length(text);
    if (*end == '/')
        end = strchrnul(end + 1, '/');
    return (size_t)(end - text) + strcspn(end, ",{}");
}

static bool parse_event(Event *event, const char *text, const char *shared_modifiers,
                        GError **error)
{
    g_autofree char *name = g_strndup(text, name_length(text));
    g_auto(GStrv) rest = g_strsplit(text + strlen(name), "/", 3);
    bool has_terms = rest[0] != NULL;
    if (has_terms && !rest[2])
        return error_usage(error, "event %s lacks its closing /", text);
    g_auto(GStrv) terms = g_strsplit(has_terms ? rest[1] : "", ",", -1);
    g_autoptr(GString) modifiers = g_string_new(shared_modifiers);
    g_string_append(modifiers, has_terms ? rest[2] : "");

    bool is_pmu = terms[0] && pmu_lookup(event, name, error) == LOOKUP_FOUND;
    if (!is_pmu && !look_up(event, name, modifiers, error))
        return false;
    for (char **term = terms; *term; term++)
        if (!apply_term(event, is_pmu ? name : NULL, g_strstrip(*term), error))
            return false;
    /* A period says how to sample and not what, so it is no part of the name. */
    if (!is_pmu && has_terms && g_str_equal(event->name, text)) {
        g_free(event->name);
        event->name = g_strdup_printf("%.*s%s%s", (int)name_length(text), text,
                                      rest[2][0] && rest[2][0] != ':' ? ":" : "", rest[2]);
    }
    return apply_modifiers(event, modifiers->str, error);
}

static bool add_event(GPtrArray *events, const char *text, const char *shared_modifiers,
                      bool follows_leader, GError **error)
{
    g_autoptr(Event) event = g_new(Event, 1);
    *event = (Event){
        .name = g_strdup(text), .attr.size = sizeof event->attr, .follows_leader = follows_leader};
    if (!parse_event(event, text, shared_modifiers, error))
        return false;
    for (guint i = 0; i < events->len; i++)
        if (g_str_equal(((Event *)events->pdata[i])->name, event->name))
            return error_usage(error, "two events are named %s: give one another /name=NAME/",
                               event->name);
    g_ptr_array_add(events, g_steal_pointer(&event));
    return true;
}

typedef struct {
    const char *pattern;
    GPtrArray *names;
} Matches;

static void match_name(const char *name, G_GNUC_UNUSED const char *description, void *data)
{
    Matches *matches = data;
    if (g_pattern_match_simple(matches->pattern, name))
        g_ptr_array_add(matches->names, g_strdup(name));
}

/* Moves past one event and adds its text to `texts`; for tracepoints with wildcards, each one's. */
static bool take_event(const char **at, GPtrArray *texts, GError **error)
{
    size_t length = event_length(*at);
    g_autofree char *text = g_strstrip(g_strndup(*at, length));
    *at += length;
    if (!*text)
        return error_usage(error, "-e lacks an event's name; rec --list-events shows them");
    guint before = texts->len;
    if (strpbrk(text, "*?"))
        tracepoint_names(match_name, &(Matches){text, texts});
    if (texts->len == before)
        g_ptr_array_add(texts, g_steal_pointer(&text));
    return true;
}

static bool take_item(const char **at, GPtrArray *events, GError **error)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *modifiers = NULL;
    *at += strspn(*at, " ");
    bool grouped = **at == '{';
    do {
        *at += grouped;
        if (!take_event(at, texts, error))
            return false;
    } while (grouped && **at == ',');
    if (grouped) {
        if (**at != '}')
            return error_usage(error, "a group of events lacks its closing }");
        modifiers = g_strndup(*at + 1, strcspn(*at + 1, ","));
        *at += 1 + strlen(modifiers);
    }
    for (guint i = 0; i < texts->len; i++)
        if (!add_event(events, texts->pdata[i], modifiers, grouped && i > 0, error))
            return false;
    return true;
}

bool event_list_parse(GPtrArray *events, const char *text, GError **error)
{
    for (const char *at = text; take_item(&at, events, error); at++)
        if (*at != ',')
            return !*at || error_usage(error, "-e %s: expected a comma before %s", text, at);
    return false;
}
