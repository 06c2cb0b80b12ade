#include "collect/count/counters.h"

#include "collect/record.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

static bool open_counter(Counters *counters, Counter counter, int cpu, int *leader, GError **error)
{
    const Event *event = counters->events->pdata[counter.event];
    pid_t task = g_array_index(counters->tasks, pid_t, counter.family);
    struct perf_event_attr attr = event->attr;
    counter.leads = !event->follows_leader;
    attr.sample_period = attr.precise_ip = 0;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr.disabled = counter.leads;
    attr.enable_on_exec = counter.leads && task == 0;
    attr.inherit = attr.inherit_stat = task != -1;
    record_configure(&attr);

    counter.fd = event_open(event, &attr, task, cpu, counter.leads ? -1 : *leader, error);
    if (counter.fd < 0)
        return false;
    if (counter.leads)
        *leader = counter.fd;
    counters->user_only |= attr.exclude_kernel && !event->attr.exclude_kernel;
    g_array_append_val(counters->open, counter);
    return true;
}

static bool open_on_task(Counters *counters, guint family, GError **error)
{
    int leader = -1;
    for (guint event = 0; event < counters->events->len; event++) {
        if (open_counter(counters, (Counter){.event = event, .family = family}, -1, &leader, error))
            continue;
        if (errno != ESRCH)
            return false;
        g_clear_error(error); /* the thread has ended since it was listed */
        break;
    }
    return true;
}

/* Opens the events from `first` up to `end`, which are one group, on each CPU that serves them. */
static bool open_on_cpus(Counters *counters, guint first, guint end, GError **error)
{
    g_autoptr(GArray) cpus = event_cpus(counters->events->pdata[first]);
    int leader = -1;
    for (guint i = 0; i < cpus->len; i++)
        for (guint event = first; event < end; event++)
            if (!open_counter(counters, (Counter){.event = event}, g_array_index(cpus, int, i),
                              &leader, error))
                return false;
    return true;
}

static bool open_everywhere(Counters *counters, GError **error)
{
    const GPtrArray *events = counters->events;
    for (guint first = 0, end = 1; first < events->len; first = end++) {
        while (end < events->len && ((Event *)events->pdata[end])->follows_leader)
            end++;
        if (!open_on_cpus(counters, first, end, error))
            return false;
    }
    return true;
}

Counters *counters_new(const GPtrArray *events, const GArray *tasks, GError **error)
{
    g_autoptr(Counters) counters = g_new(Counters, 1);
    *counters = (Counters){events, tasks, g_array_new(false, false, sizeof(Counter)), false};
    for (guint i = 0; i < tasks->len; i++)
        if (!(g_array_index(tasks, pid_t, i) == -1 ? open_everywhere(counters, error)
                                                   : open_on_task(counters, i, error)))
            return NULL;
    return g_steal_pointer(&counters);
}

void counters_free(Counters *counters)
{
    /* Members go before their leaders, which spares the kernel making groups of them. */
    for (guint i = counters->open->len; i-- > 0;)
        close(g_array_index(counters->open, Counter, i).fd);
    g_array_unref(counters->open);
    g_free(counters);
}

void counters_start(Counters *counters)
{
    for (guint i = 0; i < counters->open->len; i++) {
        const Counter *counter = &g_array_index(counters->open, Counter, i);
        if (counter->leads && g_array_index(counters->tasks, pid_t, counter->family) != 0)
            ioctl(counter->fd, PERF_EVENT_IOC_ENABLE, 0);
    }
}

Reading counter_read(const Counter *counter)
{
    /* A pinned event that found no room on the PMU has nothing to read: it never had its turn. */
    Reading reading;
    return read(counter->fd, &reading, sizeof reading) > 0 ? reading : (Reading){.enabled = 1};
}

void counters_read(const Counters *counters, Reading *totals)
{
    for (guint event = 0; event < counters->events->len; event++)
        totals[event] = (Reading){0};
    for (guint i = 0; i < counters->open->len; i++) {
        const Counter *counter = &g_array_index(counters->open, Counter, i);
        Reading reading = counter_read(counter);
        reading_add(&totals[counter->event], &reading);
    }
}
