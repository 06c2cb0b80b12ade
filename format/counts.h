/* The arithmetic of counts that both programs show: scaling, spread and ratios. */
#pragma once

#include "format/rows.h"

/* What the event would have counted had it never been multiplexed; NaN if it never got a turn. */
double counter_estimate(const CounterRow *row);

/* The mean of repeated measurements. Starts zeroed. */
typedef struct {
    unsigned count;
    double mean, squares;
} Spread;

/* A NaN is left out. */
void spread_add(Spread *spread, double value);

/* NaN without any value. */
double spread_mean(const Spread *spread);

/* The standard error of the mean, as a fraction of the mean; NaN with fewer than two values. */
double spread_error(const Spread *spread);

/* A quotient of two events that has a name of its own. */
typedef struct {
    const char *numerator, *denominator;
    const char *name;   /* as a field of a report */
    const char *phrase; /* to follow the number */
    bool is_share;      /* best shown as a percentage */
} Ratio;

/* The ratio that the events of these two names make, or NULL. Their modifiers must be the same. */
const Ratio *ratio_of(const char *numerator, const char *denominator);
