#include "collect/count/shares.h"

#include "collect/stream.h"

#include <errno.h>
#include <sys/ioctl.h>

enum {
    RING_BYTES = 64 << 10,
    ALL_EXIT_RINGS_BYTES = 512 << 10,
};

typedef struct {
    uint32_t pid, tid;
    Reading reading;
} ReadBody;

/* What the counters have reported so far of a thread that is exiting. */
typedef struct {
    guint reports;
    Reading readings[]; /* by event */
} Exiting;

struct Shares {
    const Counters *counters;
    Roster *roster;
    ShareHandler *handle;
    void *data;
    guint events, cpus;
    GPtrArray *dummy; /* a list of the one event that counts nothing */
    GArray *fds;
    Stream *stream;
    GHashTable *by_id;   /* of Counter */
    GHashTable *exiting; /* by tid */
    Reading *reported;   /* laid out as counters_read's result */
    guint exits, reports;
    bool lost;
};

size_t shares_ring_bytes(size_t counters)
{
    size_t bytes = RING_BYTES;
    while (bytes > (size_t)getpagesize() && bytes * counters > ALL_EXIT_RINGS_BYTES)
        bytes /= 2;
    return bytes;
}

static int open_dummy(Shares *shares, struct perf_event_attr attr, pid_t task, int cpu,
                      GError **error)
{
    const Event *dummy = shares->dummy->pdata[0];
    attr.type = dummy->attr.type;
    attr.config = dummy->attr.config;
    stream_configure(&attr, RING_BYTES);
    int fd = event_open(dummy, &attr, task, cpu, -1, error);
    if (fd >= 0)
        g_array_append_val(shares->fds, fd);
    return fd;
}

/* Learns of the threads that start, take names and end on one CPU. */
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
        int fd = open_dummy(shares, attr, task, cpu, error);
        if (fd < 0 && !event_task_has_ended(error))
            return false;
        if (fd < 0)
            continue;
        if (ring >= 0)
            ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring);
        else if (!stream_map(shares->stream, ring = fd, cpu, RING_BYTES, (SampleLayout){0}, error))
            return false;
    }
    return true;
}

/* A report is written on the CPU where the thread exits, which need not be the counter's. A ring
 * bears that only if the counter has it to itself: a lock of the counter's keeps reports apart. */
static bool watch_exits(Shares *shares, Counter *counter, GError **error)
{
    uint64_t id = 0;
    ioctl(counter->fd, PERF_EVENT_IOC_ID, &id);
    g_hash_table_insert(shares->by_id, GSIZE_TO_POINTER(id), counter);
    return stream_map(shares->stream, counter->fd, counter->cpu, shares->counters->ring_bytes,
                      (SampleLayout){0}, error);
}

static void enter_task(Shares *shares, pid_t pid, guint family)
{
    Counted thread = {.pid = pid, .tid = g_array_index(shares->counters->tasks, pid_t, family)};

    if (thread.tid == 0)
        return;
    g_autofree char *name = system_read("/proc/%d/comm", thread.tid);
    g_strlcpy(thread.name, name ? g_strchomp(name) : "", sizeof thread.name);
    roster_enter(shares->roster, &thread)->family = family;
}

Shares *shares_new(const Counters *counters, Roster *roster, pid_t pid, ShareHandler *handle,
                   void *data, GError **error)
{
    g_autoptr(GArray) cpus = system_cpus();
    g_autoptr(Shares) shares = g_new(Shares, 1);
    *shares =
        (Shares){counters,
                 roster,
                 handle,
                 data,
                 counters->events->len,
                 cpus->len,
                 .dummy = event_list_new(),
                 .fds = g_array_new(false, false, sizeof(int)),
                 .stream = stream_new(),
                 .by_id = g_hash_table_new(NULL, NULL),
                 .exiting = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                 .reported = g_new0(Reading, (size_t)counters->tasks->len * counters->events->len)};
    event_list_parse(shares->dummy, "dummy", NULL);
    for (guint family = 0; family < counters->tasks->len; family++)
        enter_task(shares, pid, family);
    for (guint i = 0; i < cpus->len; i++)
        if (!watch_threads(shares, g_array_index(cpus, int, i), error))
            return NULL;
    for (guint i = 0; counters->ring_bytes && i < counters->open->len; i++)
        if (!watch_exits(shares, &g_array_index(counters->open, Counter, i), error))
            return NULL;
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
    g_hash_table_unref(shares->exiting);
    g_free(shares->reported);
    g_free(shares);
}

static void take_report(Shares *shares, const Counter *counter, const ReadBody *body)
{
    void *key = GUINT_TO_POINTER(body->tid);
    Exiting *exiting = g_hash_table_lookup(shares->exiting, key);
    if (!exiting) {
        exiting = g_malloc0(sizeof *exiting + shares->events * sizeof(Reading));
        g_hash_table_insert(shares->exiting, key, exiting);
    }
    counters_join(shares->counters, counter, &exiting->readings[counter->event], &body->reading);
    if (++exiting->reports < shares->events * shares->cpus)
        return;

    Member *member =
        roster_enter(shares->roster, &(Counted){.pid = (pid_t)body->pid, .tid = (pid_t)body->tid});
    member->reported = true;
    for (guint event = 0; event < shares->events; event++)
        reading_add(&shares->reported[counter->family * shares->events + event],
                    &exiting->readings[event]);
    shares->handle(member, exiting->readings, shares->data);
    g_hash_table_remove(shares->exiting, key);
}

static void take_record(const Record *record, void *data)
{
    Shares *shares = data;
    roster_update(shares->roster, record);
    shares->exits += record->type == PERF_RECORD_EXIT;
    shares->reports += record->type == PERF_RECORD_READ;
    shares->lost |= record->type == PERF_RECORD_LOST;
    if (record->type == PERF_RECORD_FORK) /* an id in new hands owes nothing to lost reports */
        g_hash_table_remove(shares->exiting,
                            GUINT_TO_POINTER(((const TaskBody *)record->body)->tid));
    if (record->type == PERF_RECORD_READ && record->pid != getpid())
        take_report(shares, g_hash_table_lookup(shares->by_id, GSIZE_TO_POINTER(record->event)),
                    record->body);
}

void shares_collect(Shares *shares)
{
    stream_read(shares->stream, system_now(), take_record, shares);
}

bool shares_go_unreported(const Shares *shares)
{
    return shares->counters->ring_bytes && shares->exits > shares->counters->tasks->len &&
           !shares->reports;
}

void shares_finish(Shares *shares, const Reading *families)
{
    g_autofree guint *silent = g_new0(guint, shares->counters->tasks->len);
    g_autofree Reading *rest = g_new(Reading, shares->events);
    g_autoptr(GList) members = shares->lost ? NULL : roster_members(shares->roster);
    for (GList *link = members; link; link = link->next) {
        const Member *member = link->data;
        silent[member->family] += !member->reported;
    }
    for (GList *link = members; link; link = link->next) {
        const Member *member = link->data;
        if (member->reported || silent[member->family] > 1)
            continue;
        for (guint event = 0; event < shares->events; event++) {
            guint index = member->family * shares->events + event;
            rest[event] = families[index];
            reading_subtract(&rest[event], &shares->reported[index]);
        }
        shares->handle(member, rest, shares->data);
    }
}
