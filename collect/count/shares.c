#include "collect/count/shares.h"

#include "collect/stream.h"

#include <errno.h>
#include <sys/ioctl.h>

enum {
    RING_BYTES = 64 << 10,
    ALL_EXIT_RINGS_BYTES = 512 << 10,
};

/* The reports that one counter has made. */
typedef struct {
    uint64_t id;
    const Counter *counter;
    Reading sum;
} Reports;

typedef struct {
    uint32_t pid, tid;
    Reading reading;
} ReadBody;

struct Shares {
    const Counters *counters;
    Roster *roster;
    ShareHandler *handle;
    void *data;
    GPtrArray *dummy; /* a list of the one event that counts nothing */
    GArray *fds;
    Stream *stream;
    Reports *reports;  /* in the order of the counters */
    GHashTable *by_id; /* of the same */
    bool lost;
};

static int open_dummy(Shares *shares, struct perf_event_attr attr, pid_t task, int cpu,
                      size_t bytes, GError **error)
{
    const Event *dummy = shares->dummy->pdata[0];
    attr.type = dummy->attr.type;
    attr.config = dummy->attr.config;
    stream_configure(&attr, bytes);
    int fd = event_open(dummy, &attr, task, cpu, -1, error);
    if (fd >= 0)
        g_array_append_val(shares->fds, fd);
    return fd;
}

static bool redirect(int fd, int ring, GError **error)
{
    return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring) == 0 ||
           error_fail(error, "this kernel cannot report them: %s", g_strerror(errno));
}

/* A thread that has ended since it was listed is no failure. */
static bool has_ended(GError **error)
{
    if (errno != ESRCH)
        return false;
    g_clear_error(error);
    return true;
}

/* Learns of threads' starts, names and ends. Those are written on all CPUs at once, so they need
 * a ring on each. */
static bool watch_threads(Shares *shares, int cpu, GError **error)
{
    const GArray *tasks = shares->counters->tasks;
    int ring = -1;
    for (guint i = 0; i < tasks->len; i++) {
        pid_t task = g_array_index(tasks, pid_t, i);
        struct perf_event_attr attr = {.inherit = true,
                                       .task = true,
                                       .comm = true,
                                       .disabled = task == 0,
                                       .enable_on_exec = task == 0};
        int fd = open_dummy(shares, attr, task, cpu, RING_BYTES, error);
        if (fd < 0 && has_ended(error))
            continue;
        if (fd < 0 ||
            !(ring < 0 ? stream_map(shares->stream, fd, cpu, RING_BYTES, (SampleLayout){0}, error)
                       : redirect(fd, ring, error)))
            return false;
        ring = fd;
    }
    return true;
}

/* The kernel maps no ring for an inherited counter that is not tied to a CPU, but the counter may
 * write to another event's. That is safe with a ring per counter, since a lock of the counter's
 * keeps its reports apart. The ring's event is not inherited, and that matters too: it stops the
 * kernel from trading a task's counters with its child's, which it pairs up in the wrong order. */
static bool watch_exits(Shares *shares, Reports *reports, size_t bytes, GError **error)
{
    pid_t task = g_array_index(shares->counters->tasks, pid_t, reports->counter->family);
    int ring =
        open_dummy(shares, (struct perf_event_attr){.disabled = true}, task, -1, bytes, error);
    if (ring < 0)
        return has_ended(error);
    ioctl(reports->counter->fd, PERF_EVENT_IOC_ID, &reports->id);
    g_hash_table_insert(shares->by_id, &reports->id, reports);
    return stream_map(shares->stream, ring, -1, bytes, (SampleLayout){0}, error) &&
           redirect(reports->counter->fd, ring, error);
}

static void enter_tasks(Shares *shares, pid_t pid)
{
    const GArray *tasks = shares->counters->tasks;
    for (guint i = 0; i < tasks->len; i++) {
        Counted thread = {.pid = pid, .tid = g_array_index(tasks, pid_t, i)};
        if (thread.tid == 0)
            continue;
        g_autofree char *name = system_read("/proc/%d/comm", thread.tid);
        g_strlcpy(thread.name, name ? g_strchomp(name) : "", sizeof thread.name);
        roster_enter(shares->roster, &thread)->family = i;
    }
}

Shares *shares_new(const Counters *counters, Roster *roster, pid_t pid, ShareHandler *handle,
                   void *data, GError **error)
{
    guint count = counters->open->len;
    g_autoptr(Shares) shares = g_new(Shares, 1);
    *shares = (Shares){counters,
                       roster,
                       handle,
                       data,
                       .dummy = event_list_new(),
                       .fds = g_array_new(false, false, sizeof(int)),
                       .stream = stream_new(),
                       .reports = g_new0(Reports, count),
                       .by_id = g_hash_table_new(g_int64_hash, g_int64_equal)};
    if (!event_list_parse(shares->dummy, "dummy:u", error))
        return NULL;
    g_autoptr(GArray) cpus = system_cpus();
    for (guint i = 0; i < cpus->len; i++)
        if (!watch_threads(shares, g_array_index(cpus, int, i), error))
            return NULL;

    size_t bytes = RING_BYTES;
    while (bytes > (size_t)getpagesize() && bytes * count > ALL_EXIT_RINGS_BYTES)
        bytes /= 2;
    for (guint i = 0; i < count; i++) {
        shares->reports[i].counter = &g_array_index(counters->open, Counter, i);
        if (!watch_exits(shares, &shares->reports[i], bytes, error))
            return NULL;
    }
    enter_tasks(shares, pid);
    stream_start(shares->stream);
    return g_steal_pointer(&shares);
}

void shares_free(Shares *shares)
{
    stream_free(shares->stream);
    for (guint i = 0; i < shares->fds->len; i++)
        close(g_array_index(shares->fds, int, i));
    g_array_unref(shares->fds);
    g_ptr_array_unref(shares->dummy);
    g_hash_table_unref(shares->by_id);
    g_free(shares->reports);
    g_free(shares);
}

static void take_report(Shares *shares, Reports *reports, const ReadBody *body)
{
    Member *member =
        roster_enter(shares->roster, &(Counted){.pid = (pid_t)body->pid, .tid = (pid_t)body->tid});
    member->reported++;
    reading_add(&reports->sum, &body->reading);
    shares->handle(member, reports->counter->event, &body->reading, shares->data);
}

static void take_record(const Record *record, void *data)
{
    Shares *shares = data;
    roster_update(shares->roster, record);
    shares->lost |= record->type == PERF_RECORD_LOST;
    if (record->type == PERF_RECORD_READ && record->pid != getpid())
        take_report(shares, g_hash_table_lookup(shares->by_id, &record->event), record->body);
}

void shares_collect(Shares *shares)
{
    stream_read(shares->stream, system_now(), take_record, shares);
}

/* The threads of one family that have not reported. */
typedef struct {
    guint count;
    const Member *last;
} Silent;

void shares_finish(Shares *shares, Reading *totals)
{
    const Counters *counters = shares->counters;
    shares_collect(shares);
    g_autofree Silent *silent = g_new0(Silent, counters->tasks->len);
    g_autoptr(GList) members = roster_members(shares->roster);
    for (GList *link = members; link; link = link->next) {
        const Member *member = link->data;
        if (member->reported < counters->events->len)
            silent[member->family] = (Silent){silent[member->family].count + 1, member};
    }

    for (guint event = 0; event < counters->events->len; event++)
        totals[event] = (Reading){0};
    for (const Reports *reports = shares->reports; reports < shares->reports + counters->open->len;
         reports++) {
        const Counter *counter = reports->counter;
        const Silent *rest = &silent[counter->family];
        Reading reading = counter_read(counter);
        reading_add(&totals[counter->event], &reading);
        if (shares->lost || rest->count != 1 || rest->last->reported ||
            reading.value < reports->sum.value)
            continue;
        reading_subtract(&reading, &reports->sum);
        shares->handle(rest->last, counter->event, &reading, shares->data);
    }
}
