/* The PMUs that the kernel describes in sysfs: PMU/EVENT/ and PMU/FIELD=VALUE,.../. */
#include "collect/event/sources.h"
#include "collect/system.h"
#include "format/nearest.h"

#include <glob.h>
#include <string.h>

#define DEVICES "/sys/bus/event_source/devices"

static char *pmu_read(const char *pmu, const char *folder, const char *name)
{
    char *text = system_read(DEVICES "/%s/%s/%s", pmu, folder, name);
    return text ? g_strchomp(text) : NULL;
}

static __u64 *config_word(struct perf_event_attr *attr, const char *name)
{
    if (g_str_equal(name, "config"))
        return &attr->config;
    if (g_str_equal(name, "config1"))
        return &attr->config1;
    return g_str_equal(name, "config2") ? &attr->config2 : NULL;
}

/* Spreads `value` over the bits of a format such as "config:0-7,32-35". False if it is too big. */
static bool deposit(struct perf_event_attr *attr, const char *format, uint64_t value)
{
    g_auto(GStrv) parts = g_strsplit_set(format, ":,", -1);
    __u64 *word = config_word(attr, parts[0]);
    for (char **range = parts + 1; word && *range; range++) {
        char *end;
        uint64_t low = g_ascii_strtoull(*range, &end, 10);
        uint64_t high = *end == '-' ? g_ascii_strtoull(end + 1, NULL, 10) : low;
        for (uint64_t bit = low; bit <= MIN(high, 63); bit++, value >>= 1)
            *word = (*word & ~(1ULL << bit)) | (value & 1) << bit;
    }
    return word && value == 0;
}

static bool unknown_term(const char *pmu, const char *term, GError **error)
{
    g_auto(Nearest) nearest;
    nearest_init(&nearest, term);
    g_autofree char *pattern = g_strdup_printf(DEVICES "/%s/{events,format}/*", pmu);
    glob_t found = {0};
    glob(pattern, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        nearest_offer(&nearest, strrchr(found.gl_pathv[i], '/') + 1);
    globfree(&found);
    g_autofree char *hint = nearest_hint(&nearest);
    return error_usage(error, "the PMU %s has no event or field named %s%s", pmu, term, hint);
}

static bool apply_field(Event *event, const char *pmu, const char *term, GError **error)
{
    g_auto(GStrv) sides = g_strsplit(term, "=", 2);
    g_autofree char *format = config_word(&event->attr, sides[0])
                                  ? g_strconcat(sides[0], ":0-63", NULL)
                                  : pmu_read(pmu, "format", sides[0]);
    uint64_t value = 1;
    if (!format)
        return unknown_term(pmu, sides[0], error);
    if (sides[1] && !event_parse_number(sides[1], &value))
        return error_usage(error, "%s/%s/: the value is not a number", pmu, term);
    if (!deposit(&event->attr, format, value))
        return error_usage(error, "%s/%s/: the value does not fit in %s", pmu, term, format);
    return true;
}

bool pmu_apply_term(Event *event, const char *pmu, const char *term, GError **error)
{
    g_autofree char *definition = pmu_read(pmu, "events", term);
    g_auto(GStrv) fields = g_strsplit(definition ?: term, ",", -1);
    for (char **field = fields; *field; field++)
        if (!g_str_has_suffix(*field, "=?") && !apply_field(event, pmu, *field, error))
            return false;
    event_select(event, event->attr.type, event->attr.config);
    return true;
}

Lookup pmu_lookup(Event *event, const char *name, G_GNUC_UNUSED GError **error)
{
    g_autofree char *type = pmu_read(name, "", "type");
    if (!type)
        return LOOKUP_UNKNOWN;
    event->cpus = pmu_read(name, "", "cpumask");
    return event_select(event, (uint32_t)g_ascii_strtoull(type, NULL, 10), 0);
}

bool event_cores_differ(void)
{
    glob_t found = {0};
    glob(DEVICES "/*/cpus", 0, NULL, &found);
    size_t kinds = found.gl_pathc;
    globfree(&found);
    return kinds > 1;
}

void pmu_names(NameVisitor *visit, void *data)
{
    glob_t found = {0};
    glob(DEVICES "/*/events/*", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        g_auto(GStrv) path = g_strsplit(found.gl_pathv[i] + sizeof DEVICES, "/", 3);
        if (strchr(path[2], '.')) /* NAME.unit and the like describe the event NAME */
            continue;
        g_autofree char *name = g_strdup_printf("%s/%s/", path[0], path[2]);
        g_autofree char *definition = pmu_read(path[0], path[1], path[2]);
        visit(name, definition ?: "", data);
    }
    globfree(&found);
}
