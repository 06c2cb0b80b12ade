#include "collect/count/meter.h"

#include "collect/count/shares.h"
#include "collect/count/sums.h"

enum {
    CHEAP_PER_TASK = 128,
    CHEAP_COUNTERS = 512,
};

/* The events that are counted in one way. */
typedef struct {
    GPtrArray *events;
    guint *places; /* of each among all the events */
    Reading *totals;
} Way;

struct Meter {
    Session *session;
    CounterRow *rows; /* the totals */
    Id *row_ids;
    guint count;
    GArray *tasks;
    Way plain, summed;
    Roster *roster;
    Counters *counters;
    Shares *shares;
    Sums *sums;
};

Id meter_add_events(Session *session, const GPtrArray *events)
{
    Id last = 0;
    for (guint i = 0; i < events->len; i++) {
        const Event *event = events->pdata[i];
        last = writer_add(session->writer, TABLE_EVENT,
                          &(EventRow){.name = event->name, .role = event->role, .scale = 1});
    }
    return last + 1 - events->len;
}

static void way_init(Way *way, const GPtrArray *events, bool bpf)
{
    *way = (Way){g_ptr_array_new(), g_new(guint, events->len), g_new0(Reading, events->len)};
    for (guint i = 0; i < events->len; i++)
        if (((Event *)events->pdata[i])->bpf == bpf) {
            way->places[way->events->len] = i;
            g_ptr_array_add(way->events, events->pdata[i]);
        }
}

static void way_clear(Way *way)
{
    g_ptr_array_unref(way->events);
    g_free(way->places);
    g_free(way->totals);
}

static CounterRow row_with(CounterRow row, Id thread, const Reading *reading)
{
    row.thread = thread;
    row.value = reading->value;
    row.enabled = reading->enabled;
    row.running = reading->running;
    return row;
}

static void write_shares(Meter *meter, const Way *way, const Member *member,
                         const Reading *readings)
{
    for (guint i = 0; i < way->events->len; i++) {
        CounterRow row = row_with(meter->rows[way->places[i]], member->id, &readings[i]);
        writer_add(meter->session->writer, TABLE_COUNTER, &row);
    }
}

static void write_plain_shares(const Member *member, const Reading *readings, void *data)
{
    Meter *meter = data;
    write_shares(meter, &meter->plain, member, readings);
}

static void write_summed_shares(const Counted *thread, const Reading *readings, void *data)
{
    Meter *meter = data;
    write_shares(meter, &meter->summed, roster_enter(meter->roster, thread), readings);
}

/* Such an event cannot be opened on the other kind's CPUs. */
static bool names_a_kind_of_core(const GPtrArray *events)
{
    for (guint i = 0; i < events->len; i++) {
        uint32_t type = ((const Event *)events->pdata[i])->attr.type;
        if (type == PERF_TYPE_RAW || type >= PERF_TYPE_MAX)
            return event_cores_differ();
    }
    return false;
}

/* Telling threads apart takes a counter on every CPU, all of which the kernel copies into each new
 * thread. Unless the user asks, that is done only where it is too cheap to disturb the counts. */
static size_t choose_ring_bytes(const Meter *meter)
{
    const Options *options = meter->session->options;
    size_t per_task = (size_t)meter->session->run.cpus * meter->plain.events->len;
    size_t counters = per_task * meter->tasks->len;
    bool cheap = per_task <= CHEAP_PER_TASK && counters <= CHEAP_COUNTERS &&
                 !names_a_kind_of_core(meter->plain.events);
    return !options->all && (cheap || options->per_thread) ? shares_ring_bytes(counters) : 0;
}

static bool open_counters(Meter *meter, GError **error)
{
    const Session *session = meter->session;
    for (int tries = 1;; tries++) {
        meter->counters =
            counters_new(meter->plain.events, meter->tasks, choose_ring_bytes(meter), error);
        if (!meter->counters || !session->options->pid || tries == TARGET_ATTACH_TRIES ||
            !target_has_new_tasks(session->target, meter->tasks))
            return meter->counters != NULL;
        counters_free(meter->counters);
        g_array_unref(meter->tasks);
        meter->tasks = target_tasks(session->target);
    }
}

static bool open_plain(Meter *meter, pid_t pid, GError **error)
{
    if (!open_counters(meter, error))
        return false;
    for (guint i = 0; i < meter->plain.events->len; i++) {
        const Event *event = meter->plain.events->pdata[i];
        meter->rows[meter->plain.places[i]].user_only =
            meter->counters->user_only && !event->levels_given && event->role != ROLE_CLOCK;
    }
    /* Under -p, a thread that starts no others can be told apart anyway. */
    if (!meter->counters->ring_bytes && !meter->session->options->pid)
        return true;
    g_autoptr(GError) obstacle = NULL;
    meter->shares =
        shares_new(meter->counters, meter->roster, pid, write_plain_shares, meter, &obstacle);
    if (obstacle && meter->rows->repeat == 0)
        g_string_append_printf(meter->session->notes, "rec: no counts per thread: %s\n",
                               obstacle->message);
    return true;
}

Meter *meter_new(Session *session, const GPtrArray *events, Id first_event, uint32_t repeat,
                 bool held, GError **error)
{
    g_autoptr(Meter) meter = g_new(Meter, 1);
    *meter = (Meter){.session = session,
                     .rows = g_new(CounterRow, events->len),
                     .row_ids = g_new0(Id, events->len),
                     .count = events->len,
                     .tasks = target_tasks(session->target),
                     .roster = roster_new(session)};
    way_init(&meter->plain, events, false);
    way_init(&meter->summed, events, true);
    for (guint i = 0; i < events->len; i++)
        meter->rows[i] = (CounterRow){.event = first_event + i,
                                      .repeat = repeat,
                                      .source = ((Event *)events->pdata[i])->bpf ? "bpf" : "perf"};
    pid_t pid = session->options->all ? -1 : session->options->pid;
    if (held)
        pid = g_array_index(meter->tasks, pid_t, 0) = target_pid(session->target);

    if (meter->plain.events->len && !open_plain(meter, pid, error))
        return NULL;
    if (meter->summed.events->len && !(meter->sums = sums_new(meter->summed.events, pid, error)))
        return NULL;
    if (meter->counters)
        counters_start(meter->counters);
    return g_steal_pointer(&meter);
}

Meter *meter_new_beside_samples(Session *session, bool held, GError **error)
{
    Way summed;
    way_init(&summed, session->options->events, true);
    Meter *meter =
        meter_new(session, summed.events, meter_add_events(session, summed.events), 0, held, error);
    way_clear(&summed);
    return meter;
}

bool meter_finish(Meter *meter, GError **error)
{
    return meter->count == 0 || meter_read(meter, true, error);
}

void meter_free(Meter *meter)
{
    g_clear_pointer(&meter->sums, sums_free);
    g_clear_pointer(&meter->shares, shares_free);
    g_clear_pointer(&meter->counters, counters_free);
    roster_free(meter->roster);
    way_clear(&meter->plain);
    way_clear(&meter->summed);
    g_array_unref(meter->tasks);
    g_free(meter->row_ids);
    g_free(meter->rows);
    g_free(meter);
}

static void take_totals(Meter *meter, const Way *way)
{
    for (guint i = 0; i < way->events->len; i++)
        meter->rows[way->places[i]] = row_with(meter->rows[way->places[i]], 0, &way->totals[i]);
}

static void read_plain(Meter *meter, bool last)
{
    if (meter->shares)
        shares_collect(meter->shares);
    g_autofree Reading *families = counters_read(meter->counters);
    if (meter->shares && last)
        shares_finish(meter->shares, families);
    if (meter->shares && last && meter->rows->repeat == 0 && shares_go_unreported(meter->shares))
        g_string_append(meter->session->notes,
                        "rec: this kernel does not tell the counts of threads that exit, so only "
                        "totals are complete; --bpf-counters has each thread's\n");
    guint events = meter->plain.events->len;
    for (guint event = 0; event < events; event++) {
        meter->plain.totals[event] = (Reading){0};
        for (guint family = 0; family < meter->tasks->len; family++)
            reading_add(&meter->plain.totals[event], &families[family * events + event]);
    }
}

const CounterRow *meter_read(Meter *meter, bool last, GError **error)
{
    if (meter->sums && !sums_read(meter->sums, meter->summed.totals, error))
        return NULL;
    if (meter->counters)
        read_plain(meter, last);
    if (meter->sums && last && meter->session->options->count)
        sums_each_thread(meter->sums, write_summed_shares, meter);

    if (meter->sums && last && sums_unnoticed(meter->sums))
        g_string_append_printf(
            meter->session->notes,
            "rec: BPF was not told of %u context switches, so its counts are low\n",
            sums_unnoticed(meter->sums));

    take_totals(meter, &meter->plain);
    take_totals(meter, &meter->summed);
    for (guint i = 0; i < meter->count; i++)
        writer_put(meter->session->writer, TABLE_COUNTER, &meter->row_ids[i], &meter->rows[i]);
    return meter->rows;
}
