/* Whether two values agree: by a kind's fixed tolerance, and by the sampling error (--strict). */
#pragma once

#include "rules/source.h"

typedef struct {
    double range; /* the largest difference that passes */
    bool out;
} Test;

/* One row under one comparison, rounded as it is printed. */
typedef struct {
    double acct, profile, diff;
    double rate; /* the difference, in percent of `acct` */
    Test fixed, strict;
} Score;

/* `rounding` is how far printing may have moved `acct`. */
Score score_cell(Kind kind, Bounds bounds, double acct, double rounding, const Reading *reading);

/* Rounds as printf does, so that a verdict follows from the figures that are shown. */
double round_as_printed(double value, const char *format);
