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

static const StateMetric samples = {"samples", ROLE(RUNNING), ROLE(RUNNING)};
static const StateMetric switches = {METRIC_SWITCHES, WAITING, WAITING};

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
    bool taken = g_str_equal(name, samples.name);
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++)
        taken |= g_str_equal(name, times[i].name);
    return g_strconcat(taken ? "event_" : "", name, NULL);
}

/* The waits know where the switches happened, unless the user had them sampled. */
static bool waits_count_switches(const Experiment *experiment, unsigned present)
{
    const EventRow *events = experiment_rows(experiment, TABLE_EVENT);
    for (Id id = 1; id <= experiment_count(experiment, TABLE_EVENT); id++)
        if (events[id].period && g_str_equal(events[id].name, switches.name))
            return false;
    return present & switches.needs;
}

static bool add_event_metrics(const Experiment *experiment, const char *left_out,
                              GPtrArray *metrics, GError **error)
{
    const EventRow *events = experiment_rows(experiment, TABLE_EVENT);
    g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
    for (Id id = 1; id <= experiment_count(experiment, TABLE_EVENT); id++) {
        const EventRow *event = &events[id];
        if (event->role >= ROLE_RUNNING || g_strcmp0(event->name, left_out) == 0)
            continue;
        Metric *metric = g_hash_table_lookup(named, event->name);
        if (!metric) {
            if (g_hash_table_size(named) == EXPERIMENT_MAX_EVENTS)
                return error_fail(error, "cannot analyse more than %d different events",
                                  EXPERIMENT_MAX_EVENTS);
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
    bool from_waits = waits_count_switches(experiment, present);
    if (!add_event_metrics(experiment, from_waits ? switches.name : NULL, metrics, error))
        return NULL;
    if (from_waits)
        g_ptr_array_add(metrics, count_metric_new(experiment, &switches));
    if (present & samples.needs)
        g_ptr_array_add(metrics, count_metric_new(experiment, &samples));
    return g_steal_pointer(&metrics);
}
