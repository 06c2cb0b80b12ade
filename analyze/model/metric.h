/* What a report can measure. A metric is a weighted sum of events, so that wall time is one metric
 * over four events, and the same event of many runs is one metric however each run was scaled. */
#pragma once

#include "format/experiment.h"

#define METRIC_SWITCHES "context-switches"

typedef enum {
    UNIT_TIME,  /* nanoseconds, which tables show as seconds */
    UNIT_CLOCK, /* nanoseconds, shown as such: a clock that the user added as an event */
    UNIT_COUNT,
} MetricUnit;

typedef struct Metric Metric;
struct Metric {
    char *name;
    MetricUnit unit;
    bool of_event;   /* is one event, and not made of a thread's states */
    bool of_hits;    /* counts hits and not weights */
    bool scaled;     /* an estimate, because an event was multiplexed */
    uint64_t period; /* the mean weight of a sample; 0 if it was not sampled */
    Metric *samples; /* counts the samples behind this one; NULL if it is such a count itself */
    double *factors; /* by event id */
};

/* The metrics that the events allow, in this order: cpu, wall, sync, running, runnable, blocked
 * (which includes sync), one for each other event, context-switches, samples. */
GPtrArray *metrics_new(const Experiment *experiment, GError **error);

static inline double metric_value(const Metric *metric, const SampleRow *sample)
{
    return metric->factors[sample->event] *
           (metric->of_hits ? sample->hits : (double)sample->weight);
}
