#include "analyze/diff/noise.h"

#include <glib.h>
#include <math.h>

/* The chance of any false alarm in a comparison, and the part of it that the total may use. */
#define RISK 0.05
#define TOTAL_RISK (RISK / 5)

/* The standard deviation of a function's value from run to run, relative to the value. One run
 * cannot show it, so it is at least that of a quiet machine, and more if other functions moved too.
 * Beyond the upper limit, moving together is put down to the program. */
#define QUIET_SPREAD 0.02
#define MOST_INFERRED_SPREAD 0.045

/* Where a function has little sampling noise, a single run is still not trusted further than this.
 */
#define LEAST_SINGLE_SPREAD 0.033

/* Seconds by which interrupts, page faults and a hypervisor move even the shortest function, and
 * by which other programs do, through the caches, if they take all they can of the CPU. */
#define HICCUP 0.005
#define CONTENDED_HICCUP 0.05

/* With several runs, the model above weighs as much as this many of them. */
#define PRIOR_RUNS 6

/* The gate looks at single functions only from this share of the base's total. */
#define GATED_SHARE 0.05

enum {
    MOST_WITNESSES = 32
};

/* A large function, and the squared relative spread that it shows beyond its sampling noise. */
typedef struct {
    const Change *change;
    double variance;
} Witness;

typedef struct {
    const Measurement *measurement;
    const Change *total;
    unsigned freedom; /* degrees of freedom between runs */
    double averaging; /* turns a variance of one run into that of the difference of the means */
    Witness witnesses[MOST_WITNESSES];
    size_t witness_count;
} Noise;

static double square(double x)
{
    return x * x;
}

static double change_size(const Change *change)
{
    return (change->mean[SIDE_BASE] + change->mean[SIDE_NEW]) / 2;
}

void change_add_run(Change *change, Side side, unsigned run, double value)
{
    double before = value - change->mean[side];
    change->mean[side] += before / (run + 1);
    change->squares += before * (value - change->mean[side]);
}

/* The z that a normal variable exceeds, on either side, with chance `risk`. */
static double normal_quantile(double risk)
{
    double low = 0, high = 16;
    while (high - low > 1e-3) {
        double middle = (low + high) / 2;
        *(erfc(middle * M_SQRT1_2) > risk ? &low : &high) = middle;
    }
    return high;
}

/* The matching quantile of Student's t, good to about 1% from 7 degrees of freedom. */
static double student_quantile(double z, double freedom)
{
    return sqrt(freedom * expm1(square(z) * (freedom - 1.5) / square(freedom - 1)));
}

/* The variance, in one run, that has nothing to do with the machine's speed. The total is measured
 * and not sampled, so a function's count of samples is binomial. */
static double chance_variance(const Noise *noise, const Change *change)
{
    double hiccup = HICCUP + CONTENDED_HICCUP * noise->measurement->contention;
    double hiccups = change == noise->total ? 2 : 1;
    double variance = hiccups * square(hiccup * noise->measurement->second);
    double share = change_size(change) / change_size(noise->total);
    for (Side side = 0; side < SIDE_COUNT; side++) {
        double period = noise->measurement->period[side];
        variance += period * (change_size(change) * (1 - share) + period) / SIDE_COUNT;
    }
    return variance;
}

static int by_size(const void *a, const void *b)
{
    double x = change_size(((const Witness *)a)->change);
    double y = change_size(((const Witness *)b)->change);
    return (x < y) - (x > y);
}

static int by_variance(const void *a, const void *b)
{
    double x = ((const Witness *)a)->variance, y = ((const Witness *)b)->variance;
    return (x > y) - (x < y);
}

static void noise_call_witnesses(Noise *noise, const Change *functions, size_t count)
{
    g_autofree Witness *all = g_new(Witness, count + 1);
    for (size_t i = 0; i < count; i++)
        all[i].change = &functions[i];
    qsort(all, count, sizeof *all, by_size);

    for (size_t i = 0; i < MIN(count, MOST_WITNESSES) && change_size(all[i].change) > 0; i++) {
        const Change *change = all[i].change;
        double seen = noise->freedom ? change->squares / noise->freedom
                                     : square(change_delta(change)) / noise->averaging;
        double excess = MAX(0, seen - chance_variance(noise, change));
        noise->witnesses[noise->witness_count++] =
            (Witness){change, excess / square(change_size(change))};
    }
    qsort(noise->witnesses, noise->witness_count, sizeof *all, by_variance);
}

/* The median of what the witnesses other than `accused` show, weighted by their size. Whatever is
 * not among them counts as unmoved, and so does half of the accused, so that small functions alone
 * cannot excuse a large one. */
static double noise_spread(const Noise *noise, const Change *accused)
{
    double above = (change_size(noise->total) - change_size(accused) / 2) / 2, variance = 0;
    for (size_t i = noise->witness_count; i-- > 0 && !variance;) {
        const Witness *witness = &noise->witnesses[i];
        if (witness->change != accused && (above -= change_size(witness->change)) < 0)
            variance = witness->variance;
    }
    double spread = MAX(sqrt(variance), QUIET_SPREAD);
    return noise->freedom ? spread : MIN(spread, MOST_INFERRED_SPREAD);
}

static void change_judge(Change *change, const Noise *noise, double spread, double risk)
{
    double variance = chance_variance(noise, change) + square(spread * change_size(change));
    if (!noise->freedom && change != noise->total)
        variance = MAX(variance, square(LEAST_SINGLE_SPREAD * change_size(change)));
    variance = noise->measurement->exact ? 0 : variance;
    double quantile = normal_quantile(risk);
    if (noise->freedom) {
        double freedom = noise->freedom + PRIOR_RUNS;
        double blended = (change->squares + PRIOR_RUNS * variance) / freedom;
        variance = MAX(blended, change->squares / noise->freedom);
        quantile = student_quantile(quantile, freedom);
    }
    change->margin = quantile * sqrt(variance * noise->averaging);
}

static Noise noise_of(const Change *total, const Measurement *measurement)
{
    const unsigned *runs = measurement->runs;
    return (Noise){
        .measurement = measurement,
        .total = total,
        .freedom = runs[SIDE_BASE] + runs[SIDE_NEW] - SIDE_COUNT,
        .averaging = 1.0 / runs[SIDE_BASE] + 1.0 / runs[SIDE_NEW],
    };
}

static void changes_set_margins(Change *changes, size_t count, const Measurement *measurement)
{
    Noise noise = noise_of(changes, measurement);
    noise_call_witnesses(&noise, changes + 1, count - 1);

    /* Bonferroni's correction, with most of the risk shared out by size, so that thousands of tiny
     * functions do not blunt the test of a large one. */
    const Change *mover = &(Change){0};
    for (Change *change = changes + 1; change < changes + count; change++) {
        double share = 0.8 * change_size(change) / change_size(changes) + 0.2 / (double)(count - 1);
        change_judge(change, &noise, noise_spread(&noise, change), (RISK - TOTAL_RISK) * share);
        if (fabs(change_delta(change)) > fabs(change_delta(mover)))
            mover = change;
    }
    change_judge(changes, &noise, noise_spread(&noise, mover), TOTAL_RISK);
}

void changes_judge(Change *changes, size_t count, const Measurement *measurement)
{
    if (change_size(changes) > 0)
        changes_set_margins(changes, count, measurement);
    for (Change *change = changes; change < changes + count; change++) {
        double delta = change_delta(change);
        if (fabs(delta) > change->margin)
            change->verdict = delta > 0 ? CHANGE_SLOWER : CHANGE_FASTER;
    }
}

/* A verdict gives the program the benefit of the doubt when everything moves together. A gate that
 * did so would pass a build that is slower all over, so it wants a sign of a busy machine. */
static bool total_has_grown(const Change *total, const Measurement *measurement)
{
    Change trusted = *total;
    Noise noise = noise_of(&trusted, measurement);
    if (!noise.freedom && measurement->contention <= NOTABLE_CONTENTION)
        change_judge(&trusted, &noise, QUIET_SPREAD, TOTAL_RISK);
    return change_delta(&trusted) > trusted.margin;
}

ptrdiff_t changes_find_regression(const Change *changes, size_t count,
                                  const Measurement *measurement, double percent)
{
    double lost = 0, gained = 0, total = changes->mean[SIDE_BASE], limit = percent / 100;
    for (size_t i = 1; i < count; i++) {
        lost += changes[i].verdict == CHANGE_SLOWER ? change_delta(&changes[i]) : 0;
        gained -= changes[i].verdict == CHANGE_FASTER ? change_delta(&changes[i]) : 0;
    }
    if (changes->verdict == CHANGE_FASTER)
        return -1;
    if (change_delta(changes) > limit * total &&
        (total_has_grown(changes, measurement) || lost - gained > limit * total))
        return 0;

    /* Work that only moved from one function to another is no regression. */
    for (size_t i = 1; i < count; i++) {
        double base = changes[i].mean[SIDE_BASE];
        if (changes[i].verdict == CHANGE_SLOWER && base >= GATED_SHARE * total &&
            MIN(change_delta(&changes[i]), lost - gained) > limit * base)
            return (ptrdiff_t)i;
    }
    return -1;
}
