#include "collect/count/counters.h"

#include "collect/stream.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

static const Event *event_of(const Counters *counters, guint index)
{
    return counters->events->pdata[index];
}

static pid_t task_of(const Counters *counters, guint family)
{
    return g_array_index(counters->tasks, pid_t, family);
}

static int open_counter(Counters *counters, Counter counter, int leader, GError **error)
{
    const Event *event = event_of(counters, counter.event);
    pid_t task = task_of(counters, counter.family);
    struct perf_event_attr attr = event->attr;
    attr.sample_period = attr.precise_ip = 0;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr.disabled = leader < 0;
    attr.enable_on_exec = leader < 0 && task == 0;
    attr.inherit = task != -1;
    attr.inherit_stat = counters->ring_bytes > 0;
    if (counters->ring_bytes)
        stream_configure(&attr, counters->ring_bytes);

    counter.fd = event_open(event, &attr, task, counter.cpu, leader, error);
    if (counter.fd >= 0)
        g_array_append_val(counters->open, counter);
    counters->user_only |= attr.exclude_kernel && !event->attr.exclude_kernel;
    return counter.fd;
}

/* Opens a leader and the events that follow it. */
static bool open_group(Counters *counters, Counter counter, GError **error)
{
    int leader = open_counter(counters, counter, -1, error), fd = leader;
    while (fd >= 0 && ++counter.event < counters->events->len &&
           event_of(counters, counter.event)->follows_leader)
        fd = open_counter(counters, counter, leader, error);
    return fd >= 0 || event_task_has_ended(error);
}

/* On a given CPU, the kernel gives one of its own hardware events to that CPU's kind of core. */
static bool needs_each_cpu(const Counters *counters, guint leader)
{
    guint i = leader;
    do {
        uint32_t type = event_of(counters, i)->attr.type;
        if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE)
            return event_cores_differ();
    } while (++i < counters->events->len && event_of(counters, i)->follows_leader);
    return false;
}

static bool open_event(Counters *counters, guint event, GError **error)
{
    if (!counters->ring_bytes && task_of(counters, 0) != -1 && !needs_each_cpu(counters, event)) {
        for (guint family = 0; family < counters->tasks->len; family++)
            if (!open_group(counters, (Counter){-1, -1, event, family}, error))
                return false;
        return true;
    }
    g_autoptr(GArray) cpus = event_cpus(event_of(counters, event));
    for (guint family = 0; family < counters->tasks->len; family++)
        for (guint i = 0; i < cpus->len; i++)
            if (!open_group(counters, (Counter){-1, g_array_index(cpus, int, i), event, family},
                            error))
                return false;
    return true;
}

/* On a switch between a task and its child the kernel trades their events. For those that report
 * exits it trades the counts back, but between the wrong pairs of events. One event that the child
 * does not inherit stops the trading; before Linux 6.2, only among software or hardware events. */
static bool open_guards(Counters *counters, guint family, GError **error)
{
    const struct perf_event_attr dummy = {.type = PERF_TYPE_SOFTWARE,
                                          .config = PERF_COUNT_SW_DUMMY};
    bool guarded[2] = {false, false};
    for (guint i = 0; i < counters->events->len; i++) {
        const Event *event = event_of(counters, i);
        bool hardware = event_can_wait(event);
        if (guarded[hardware])
            continue;
        guarded[hardware] = true;
        struct perf_event_attr attr = hardware ? event->attr : dummy;
        attr.disabled = true;
        attr.exclude_kernel |= !hardware;
        attr.sample_period = attr.precise_ip = 0;
        int fd = event_open(event, &attr, task_of(counters, family), -1, -1, error);
        if (fd < 0)
            return event_task_has_ended(error);
        g_array_append_val(counters->guards, fd);
    }
    return true;
}

Counters *counters_new(const GPtrArray *events, const GArray *tasks, size_t ring_bytes,
                       GError **error)
{
    g_autoptr(Counters) counters = g_new(Counters, 1);
    *counters =
        (Counters){events, tasks, ring_bytes, .open = g_array_new(false, false, sizeof(Counter)),
                   .guards = g_array_new(false, false, sizeof(int))};
    for (guint family = 0; ring_bytes && family < tasks->len; family++)
        if (!open_guards(counters, family, error))
            return NULL;
    for (guint event = 0; event < events->len && tasks->len; event++)
        if (!event_of(counters, event)->follows_leader && !open_event(counters, event, error))
            return NULL;
    return g_steal_pointer(&counters);
}

void counters_free(Counters *counters)
{
    for (guint i = 0; i < counters->open->len; i++)
        close(g_array_index(counters->open, Counter, i).fd);
    for (guint i = 0; i < counters->guards->len; i++)
        close(g_array_index(counters->guards, int, i));
    g_array_unref(counters->guards);
    g_array_unref(counters->open);
    g_free(counters);
}

void counters_start(Counters *counters)
{
    for (guint i = 0; i < counters->open->len; i++) {
        const Counter *counter = &g_array_index(counters->open, Counter, i);
        if (!event_of(counters, counter->event)->follows_leader &&
            task_of(counters, counter->family) != 0)
            ioctl(counter->fd, PERF_EVENT_IOC_ENABLE, 0);
    }
}

void counters_join(const Counters *counters, const Counter *counter, Reading *sum,
                   const Reading *part)
{
    /* Each of a task's counters is enabled whenever the task runs, on whichever CPU. */
    uint64_t enabled = sum->enabled ?: part->enabled;
    reading_add(sum, part);
    if (task_of(counters, counter->family) != -1)
        sum->enabled = event_can_wait(event_of(counters, counter->event))
                           ? MAX(enabled, sum->running)
                           : sum->running;
}

Reading *counters_read(const Counters *counters)
{
    guint events = counters->events->len;
    Reading *readings = g_new0(Reading, (size_t)counters->tasks->len * events);
    for (guint i = 0; i < counters->open->len; i++) {
        const Counter *counter = &g_array_index(counters->open, Counter, i);
        Reading part;
        /* A pinned event that found no room on the PMU has nothing to read: it had no turn. */
        if (read(counter->fd, &part, sizeof part) <= 0)
            part = (Reading){.enabled = 1};
        counters_join(counters, counter, &readings[counter->family * events + counter->event],
                      &part);
    }
    return readings;
}
