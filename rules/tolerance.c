#include "rules/tolerance.h"

#include <math.h>

/* Chance alone takes a normal variable this far once in 16,000 draws. */
#define SIGMAS 4.0

/* A program's clocks and the sampler's disagree by a little, in proportion to the time: they treat
 * interrupts and stolen time differently, and the timing calls lie partly outside the function. */
#define CLOCK_PERCENT 3.0

/* Both sides are rounded to milliseconds. */
#define TABLE_ROUNDING 0.001

static const Bounds fixed_bounds[KIND_NONE] = {
    [KIND_COUNT] = {0, 0},     [KIND_TOTAL] = {0.2, 3},    [KIND_CPU] = {0.5, 10},
    [KIND_CYCLES] = {0.5, 10}, [KIND_CYCLES1] = {0.5, 10}, [KIND_SYNC] = {0.5, 3},
};

double round_as_printed(double value, const char *format)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    return g_ascii_strtod(g_ascii_formatd(text, sizeof text, format, value), NULL);
}

static double round_to_kind(Kind kind, double value)
{
    return kind_is_time(kind) ? round_as_printed(value, "%.3f") : trunc(value) + 0.0;
}

static double stated_or(double stated, double otherwise)
{
    return isnan(stated) ? otherwise : stated;
}

static double rate_of(double acct, double diff)
{
    if (acct != 0)
        return round_as_printed(diff / acct * 100, "%.1f");
    return fabs(diff) <= 0.05 ? 0 : copysign(100, diff);
}

static Test test_fixed(Kind kind, Bounds stated, const Score *cell)
{
    double range = stated_or(stated.range, fixed_bounds[kind].range);
    double limit = stated_or(stated.limit, fixed_bounds[kind].limit);
    /* Against 0 a small difference has a rate of 0, which must not defeat a tighter range. */
    bool beyond_limit = cell->acct == 0 || fabs(cell->rate) >= limit;
    return (Test){
        .range = fmax(range, fabs(cell->acct) * limit / 100),
        .out = fabs(cell->diff) > range && beyond_limit,
    };
}

/* How far sampling may put a reading from the truth, supposing that `acct` is the truth. */
static double sampling_error(double acct, const Reading *reading)
{
    double grain = reading->grain;
    if (grain <= 0)
        return 0;
    /* The variance as a share of a Poisson count's: near 0 for a function that runs in long
     * stretches, and 1 for one that is entered all the time, or was never seen. Samples that the
     * profile lacks have no variance to show, so they are taken to be like those that it has. */
    double variance = reading->variance + grain * grain;
    double scatter = fmin(1, variance / (grain * (fabs(reading->value) + grain)));
    variance += scatter * grain * fmax(0, acct - reading->value);
    double error = SIGMAS * sqrt(variance) + scatter * reading->lump;
    return reading->value > acct ? fmax(error, reading->surplus + grain) : error + reading->deficit;
}

static Test test_strict(Kind kind, Bounds stated, double rounding, const Reading *reading,
                        const Score *cell)
{
    bool time = kind_is_time(kind);
    double range = sampling_error(cell->acct, reading) + (time ? rounding + TABLE_ROUNDING : 0) +
                   fabs(cell->acct) * stated_or(stated.limit, time ? CLOCK_PERCENT : 0) / 100;
    range = fmax(range, stated_or(stated.range, 0));
    return (Test){.range = range, .out = fabs(cell->diff) > range};
}

Score score_cell(Kind kind, Bounds bounds, double acct, double rounding, const Reading *reading)
{
    Score cell = {.acct = round_to_kind(kind, acct),
                  .profile = round_to_kind(kind, reading->value)};
    cell.diff = round_to_kind(kind, cell.acct - cell.profile + 0.0);
    cell.rate = rate_of(cell.acct, cell.diff);
    cell.fixed = test_fixed(kind, bounds, &cell);
    cell.strict = test_strict(kind, bounds, rounding, reading, &cell);
    return cell;
}
