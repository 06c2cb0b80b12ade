#include "format/counts.h"

#include <glib.h>
#include <math.h>
#include <string.h>

static const Ratio RATIOS[] = {
    {"instructions", "cycles", "ipc", "instructions per cycle", false},
    {"cycles", "task-clock", "ghz", "GHz", false},
    {"branch-misses", "branches", "branch_miss_rate", "of all branches", true},
    {"cache-misses", "cache-references", "cache_miss_rate", "of all cache references", true},
    {"L1-dcache-load-misses", "L1-dcache-loads", "l1d_miss_rate", "of all L1 data loads", true},
    {"L1-icache-load-misses", "L1-icache-loads", "l1i_miss_rate", "of all L1 code loads", true},
    {"LLC-load-misses", "LLC-loads", "llc_miss_rate", "of all last-level loads", true},
    {"dTLB-load-misses", "dTLB-loads", "dtlb_miss_rate", "of all data TLB loads", true},
    {"iTLB-load-misses", "iTLB-loads", "itlb_miss_rate", "of all code TLB loads", true},
    {"stalled-cycles-frontend", "cycles", "frontend_stall_rate", "of all cycles", true},
    {"stalled-cycles-backend", "cycles", "backend_stall_rate", "of all cycles", true},
    {"major-faults", "page-faults", "major_fault_rate", "of all page faults", true},
};

double counter_estimate(const CounterRow *row)
{
    if (row->running >= row->enabled)
        return (double)row->value;
    return row->running ? (double)row->value * (double)row->enabled / (double)row->running : NAN;
}

/* Welford's method, since the squares of large counts would swamp their differences. */
void spread_add(Spread *spread, double value)
{
    if (isnan(value))
        return;
    double step = value - spread->mean;
    spread->mean += step / ++spread->count;
    spread->squares += step * (value - spread->mean);
}

double spread_mean(const Spread *spread)
{
    return spread->count ? spread->mean : NAN;
}

double spread_error(const Spread *spread)
{
    if (spread->count < 2)
        return NAN;
    double error = sqrt(spread->squares / (spread->count - 1) / spread->count);
    return error ? error / spread->mean : 0;
}

/* Whether `name`, up to its modifiers, is `event` or another spelling of it. */
static bool is_event(const char *name, const char *event)
{
    static const char *const ALIASES[][2] = {
        {"cpu-cycles", "cycles"}, {"branch-instructions", "branches"}, {"faults", "page-faults"}};
    g_autofree char *bare = g_strndup(name, strcspn(name, ":"));
    for (size_t i = 0; i < G_N_ELEMENTS(ALIASES); i++)
        if (g_ascii_strcasecmp(bare, ALIASES[i][0]) == 0)
            return g_str_equal(event, ALIASES[i][1]);
    return g_ascii_strcasecmp(bare, event) == 0;
}

const Ratio *ratio_of(const char *numerator, const char *denominator)
{
    if (!g_str_equal(strchrnul(numerator, ':'), strchrnul(denominator, ':')))
        return NULL;
    for (const Ratio *ratio = RATIOS; ratio < RATIOS + G_N_ELEMENTS(RATIOS); ratio++)
        if (is_event(numerator, ratio->numerator) && is_event(denominator, ratio->denominator))
            return ratio;
    return NULL;
}
