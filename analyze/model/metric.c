#include "analyze/model/metric.h"

#define ROLE(name) (1U << ROLE_##name)
#define WAITING (ROLE(RUNNABLE) | ROLE(BLOCKED) | ROLE(LOCK))

/* The metrics of a thread's states. */
typedef struct {
    const char *name;
    unsigned roles; /* that it sums */
    unsigned needs; /* it exists if one of these roles does */
} StateMetric;

static const StateMetric times[] = {
    {"cpu", ROLE(RUNNING), ROLE(RUNNING)}, {"wall", ROLE(RUNNING) | WAITING, WAITING},
    {"sync", ROLE(LOCK), ROLE(LOCK)},      {"running", ROLE(RUNNING), WAITING},
    {"runnable", ROLE(RUNNABLE), WAITING}, {"blocked", ROLE(BLOCKED) | ROLE(LOCK), WAITING},
};

static const StateMetric counts[] = {
    {"samples", ROLE(RUNNING), ROLE(RUNNING)},
    {"switches", WAITING, WAITING},
};

static Metric *metric_new(const Experiment *experiment, char *name, MetricUnit unit)
{
    Metric *metric = g_new(Metric, 1);
    *metric = (Metric){.name = name, .unit = unit};
    metric->factors = g_new0(double, experiment_count(experiment, TABLE_EVENT) + 1);
    return metric;
}

static void metric_free(void *data)
{
    for (Metric *metric = data, *next; metric; metric = next) {
        next = metric->samples;
        g_free(metric->name);
        g_free(metric->factors);
        g_free(metric);
    }
}

static Metric *hits_new(const Experiment *experiment, char *name)
{
    Metric *hits = metric_new(experiment, name, UNIT_COUNT);
    hits->of_hits = true;
    return hits;
}

static Metric *sampled_metric_new(const Experiment *experiment, char *name, MetricUnit unit)
{
    Metric *metric = metric_new(experiment, name, unit);
    metric->samples = hits_new(experiment, g_strconcat(name, "_samples", NULL));
    return metric;
}

static void metric_include(Metric *metric, Id id, const EventRow *event)
{
    metric->factors[id] = event->scale;
    metric->samples->factors[id] = 1;
    metric->scaled |= event->scale > 1;
    metric->period = MAX(metric->period, event->period);
}

static Metric *time_metric_new(const Experiment *experiment, const StateMetric *state)
{
    const EventRow *events = experiment_rows(experiment, TABLE_EVENT);
    Metric *metric = sampled_metric_new(experiment, g_strdup(state->name), UNIT_TIME);
    for (Id id = 1; id <= experiment_count(experiment, TABLE_EVENT); id++) {
        if (state->roles & 1U << events[id].role)
            metric_include(metric, id, &events[id]);
        /* What a hypervisor took from a running thread is time that it spent ready to run. */
        if (events[id].role == ROLE_RUNNING && events[id].scale < 1 &&
            state->roles & ROLE(RUNNABLE))
            metric->factors[id] += 1 - events[id].scale;
    }
    return metric;
}

static Metric *count_metric_new(const Experiment *experiment, const StateMetric *state)
{
    const EventRow *events = experiment_rows(experiment, TABLE_EVENT);
    Metric *metric = hits_new(experiment, g_strdup(state->name));
    for (Id id = 1; id <= experiment_count(experiment, TABLE_EVENT); id++)
        metric->factors[id] = (state->roles & 1U << events[id].role) != 0;
    return metric;
}

/* A user may call an event anything, "wall" included. */
static char *event_metric_name(const char *name)
{
    bool taken = false;
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++)
        taken |= g_str_equal(name, times[i].name);
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        taken |= g_str_equal(name, counts[i].name);
    return g_strconcat(taken ? "event_" : "", name, NULL);
}

static bool add_event_metrics(const Experiment *experiment, GPtrArray *metrics, GError **error)
{
    const EventRow *events = experiment_rows(experiment, TABLE_EVENT);
    g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
    for (Id id = 1; id <= experiment_count(experiment, TABLE_EVENT); id++) {
        const EventRow *event = &events[id];
        if (event->role != ROLE_COUNT && event->role != ROLE_CLOCK)
            continue;
        Metric *metric = g_hash_table_lookup(named, event->name);
        if (!metric) {
            if (g_hash_table_size(named) == METRIC_MAX_EVENTS)
                return error_fail(error, "cannot analyse more than %d different events",
                                  METRIC_MAX_EVENTS);
            metric = sampled_metric_new(experiment, event_metric_name(event->name),
                                        event->role == ROLE_CLOCK ? UNIT_CLOCK : UNIT_COUNT);
            metric->of_event = true;
            g_hash_table_insert(named, (char *)event->name, metric);
            g_ptr_array_add(metrics, metric);
        }
        metric_include(metric, id, event);
    }
    return true;
}

GPtrArray *metrics_new(const Experiment *experiment, GError **error)
{
    const EventRow *events = experiment_rows(experiment, TABLE_EVENT);
    unsigned present = 0;
    for (Id id = 1; id <= experiment_count(experiment, TABLE_EVENT); id++)
        present |= 1U << events[id].role;

    g_autoptr(GPtrArray) metrics = g_ptr_array_new_with_free_func(metric_free);
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++)
        if (present & times[i].needs)
            g_ptr_array_add(metrics, time_metric_new(experiment, &times[i]));
    if (!add_event_metrics(experiment, metrics, error))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        if (present & counts[i].needs)
            g_ptr_array_add(metrics, count_metric_new(experiment, &counts[i]));
    return g_steal_pointer(&metrics);
}
