#include "collect/sample/period.h"

#include <math.h>

enum {
    CANDIDATES = 256,
    SAMPLES = 1000, /* a short run; a longer one only does better */
};

#define SPREAD 0.03

/* Samples cover a cycle evenly if period / cycle is far from every simple fraction. After a
 * fraction with denominator q, a term t in its continued fraction means that about t * q samples
 * fall on the same q points. Returns the sum of the squared errors that this causes, in samples. */
static double resonance(double period, double cycle)
{
    double error = 0, rest = period / cycle, denominator = 1, previous = 0;
    while (denominator < SAMPLES) {
        rest = 1 / fmax(rest - floor(rest), 1e-9);
        double term = floor(rest), next = term * denominator + previous;
        /* Sampling faster than the cycle gives a large first term, whatever the period. */
        if (previous > 0 || period > cycle / 2)
            error += pow(fmin(term, SAMPLES / denominator), 2);
        previous = denominator;
        denominator = next;
    }
    return error;
}

static double total_resonance(double period, double requested)
{
    /* The cycles that programs keep: round times, the kernel's ticks, and frame rates. */
    const double cycles[] = {requested, 1e5, 2e5, 2.5e5, 5e5,      1e6, 2e6,
                             1e9 / 300, 4e6, 5e6, 1e7,   1e9 / 60, 2e7};
    double error = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(cycles); i++)
        error += resonance(period, cycles[i]);
    return error;
}

int64_t period_choose(double frequency, GRand *random)
{
    double requested = 1e9 / frequency, best = requested, least = INFINITY;
    for (int i = 0; i < CANDIDATES; i++) {
        double period = round(requested * g_rand_double_range(random, 1 - SPREAD, 1 + SPREAD));
        double found = total_resonance(period, requested);
        if (found < least) {
            least = found;
            best = period;
        }
    }
    return (int64_t)best;
}
