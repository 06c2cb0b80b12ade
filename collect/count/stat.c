#include "collect/count/stat.h"

#include "format/counts.h"

#include <math.h>

enum {
    VALUE_WIDTH = 18,
    NAME_WIDTH = 24,
    REMARK_WIDTH = 36,
};

typedef struct {
    const Event *event;
    Spread count;
    uint64_t enabled, running;
} Line;

struct Stat {
    Line *lines;
    guint count;
    Spread elapsed, user, system;
    bool user_only;
};

Stat *stat_new(const GPtrArray *events)
{
    Stat *stat = g_new(Stat, 1);
    *stat = (Stat){.lines = g_new0(Line, events->len), .count = events->len};
    for (guint i = 0; i < events->len; i++)
        stat->lines[i].event = events->pdata[i];
    return stat;
}

void stat_free(Stat *stat)
{
    g_free(stat->lines);
    g_free(stat);
}

void stat_add(Stat *stat, const CounterRow *rows, int64_t elapsed, const TargetUsage *usage)
{
    for (guint i = 0; i < stat->count; i++) {
        spread_add(&stat->lines[i].count, counter_estimate(&rows[i]));
        stat->lines[i].enabled += rows[i].enabled;
        stat->lines[i].running += rows[i].running;
        stat->user_only |= rows[i].user_only;
    }
    spread_add(&stat->elapsed, (double)elapsed);
    if (usage) {
        spread_add(&stat->user, (double)usage->user);
        spread_add(&stat->system, (double)usage->system);
    }
}

static char *format_value(const Line *line)
{
    double value = spread_mean(&line->count);
    if (isnan(value))
        return g_strdup("<not counted>");
    bool is_clock = line->event->role == ROLE_CLOCK;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%.*f", is_clock ? 2 : 0, is_clock ? value / NS_PER_MS : value);
    for (gssize at = (gssize)strcspn(text->str, ".") - 3; at > 0; at -= 3)
        g_string_insert_c(text, at, ',');
    return g_string_free(text, false);
}

static char *format_rate(double per_second)
{
    const char *prefix = " KMG";
    for (; per_second >= 1000 && prefix[1]; prefix++)
        per_second /= 1000;
    return g_strdup_printf("# %8.3f %c/sec", per_second, *prefix);
}

/* What the count means beside the others: a ratio, or else its rate per CPU second. */
static char *format_remark(const Stat *stat, const Line *line)
{
    double value = spread_mean(&line->count), cpu = 0;
    if (isnan(value))
        return g_strdup("");
    if (line->event->role == ROLE_CLOCK)
        return g_strdup_printf("# %8.3f CPUs utilized", value / spread_mean(&stat->elapsed));
    for (const Line *other = stat->lines; other < stat->lines + stat->count; other++) {
        const Ratio *ratio = ratio_of(line->event->name, other->event->name);
        double base = spread_mean(&other->count);
        if (ratio && base > 0)
            return ratio->is_share
                       ? g_strdup_printf("# %7.2f%% %s", 100 * value / base, ratio->phrase)
                       : g_strdup_printf("# %8.3f %s", value / base, ratio->phrase);
        if (other->event->role == ROLE_CLOCK)
            cpu = base;
    }
    return cpu > 0 ? format_rate(value / cpu * NS_PER_SECOND) : g_strdup("");
}

static void end_line(GString *text, const Spread *spread)
{
    if (spread->count > 1)
        g_string_append_printf(text, "  ( +- %5.2f%% )", 100 * spread_error(spread));
    while (text->str[text->len - 1] == ' ')
        g_string_truncate(text, text->len - 1);
    g_string_append_c(text, '\n');
}

void stat_print_events(const Stat *stat, const char *prefix, GString *text)
{
    int width = NAME_WIDTH;
    for (guint i = 0; i < stat->count; i++)
        width = MAX(width, (int)strlen(stat->lines[i].event->name));
    for (const Line *line = stat->lines; line < stat->lines + stat->count; line++) {
        g_autofree char *value = format_value(line), *remark = format_remark(stat, line);
        g_string_append_printf(text, "%s%*s %-4s %-*s %-*s", prefix, VALUE_WIDTH, value,
                               line->event->role == ROLE_CLOCK ? "msec" : "", width,
                               line->event->name, REMARK_WIDTH, remark);
        if (line->running < line->enabled && line->running)
            g_string_append_printf(text, "  (scaled from %.2f%%)",
                                   100.0 * (double)line->running / (double)line->enabled);
        end_line(text, &line->count);
    }
}

static void print_seconds(GString *text, const Spread *time, const char *what)
{
    if (time->count == 0)
        return;
    g_string_append_printf(text, "%*.6f seconds %-12s", VALUE_WIDTH, time->mean / NS_PER_SECOND,
                           what);
    end_line(text, time);
}

void stat_print(const Stat *stat, const char *command, const GPtrArray *absent, GString *text)
{
    g_string_append_printf(text, "\n Performance counter stats for '%s'", command);
    if (stat->elapsed.count > 1)
        g_string_append_printf(text, " (%u runs)", stat->elapsed.count);
    g_string_append(text, ":\n\n");
    stat_print_events(stat, "", text);
    for (guint i = 0; i < absent->len; i++) {
        const Event *event = absent->pdata[i];
        g_string_append_printf(text, "%*s      %s\n", VALUE_WIDTH,
                               event->kernel_only ? "<not permitted>" : "<not supported>",
                               event->name);
    }
    g_string_append_c(text, '\n');
    print_seconds(text, &stat->elapsed, "time elapsed");
    print_seconds(text, &stat->user, "user");
    print_seconds(text, &stat->system, "sys");
    g_string_append_c(text, '\n');
    if (stat->user_only)
        g_string_append(text, "rec: counts other than clocks and switches are of user mode alone, "
                              "which is all that this user may see\n");
}
