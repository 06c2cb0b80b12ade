#include "collect/sample/period.h"

#include <math.h>

enum {
    CANDIDATES = 256,
    LARGEST_DENOMINATOR = 2000,
};

#define SPREAD 0.03

/* Samples cover a cycle evenly if period / cycle is far from every simple fraction, that is, if its
 * continued fraction has only small terms. Returns the largest term. */
static double resonance(double period, double cycle)
{
    double worst = 1, rest = period / cycle, denominator = 1, previous = 0;
    /* Sampling faster than the cycle is no resonance: the first pass covers it. */
    if (rest < 0.5)
        rest = 1 / rest;
    while (denominator < LARGEST_DENOMINATOR) {
        rest = 1 / fmax(rest - floor(rest), 1e-9);
        double term = floor(rest), next = term * denominator + previous;
        /* The more points a near-fraction has, the less it matters. */
        worst = fmax(worst, term / sqrt(denominator));
        previous = denominator;
        denominator = next;
    }
    return worst;
}

static double worst_resonance(double period, double requested)
{
    /* The cycles that programs keep: round times, the kernel's ticks, and frame rates. */
    const double cycles[] = {requested, 1e5, 2e5, 2.5e5, 5e5,      1e6, 2e6,
                             1e9 / 300, 4e6, 5e6, 1e7,   1e9 / 60, 2e7};
    double worst = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(cycles); i++)
        worst = fmax(worst, resonance(period, cycles[i]) * fmin(period / cycles[i], 1));
    return worst;
}

int64_t period_choose(double frequency, GRand *random)
{
    double requested = 1e9 / frequency, best = requested, least = INFINITY;
    for (int i = 0; i < CANDIDATES; i++) {
        double period = round(requested * g_rand_double_range(random, 1 - SPREAD, 1 + SPREAD));
        double found = worst_resonance(period, requested);
        if (found < least) {
            least = found;
            best = period;
        }
    }
    return (int64_t)best;
}
