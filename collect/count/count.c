/* --count: the counts of a run, of each of its intervals, or of several runs. */
#include "collect/count/meter.h"
#include "collect/count/stat.h"
#include "collect/modes.h"

#include <stdio.h>

#define DEFAULT_EVENTS                                                                     \
    "task-clock,context-switches,cpu-migrations,page-faults,cycles,instructions,branches," \
    "branch-misses"
#define COMMIT_PERIOD (NS_PER_SECOND / 2)

typedef struct {
    Session *session;
    GPtrArray *events;
    bool adds_switches; /* the last event is not counted, but taken from the command's rusage */
    Id first_event;
    Stat *stat;

    /* Of the run under way. */
    int64_t started, interval_started;
    CounterRow *before_interval;
} Count;

/* Without -e, those of the usual events that open here; the rest go to `absent`. */
static GPtrArray *choose_events(const Options *options, GPtrArray *absent)
{
    if (options->events->len)
        return g_ptr_array_ref(options->events);
    GPtrArray *events = event_list_new();
    event_list_parse(events, DEFAULT_EVENTS, NULL);
    /* The clock always stays, so that a kernel that refuses everything gets to say why. */
    for (guint i = 1; i < events->len;)
        if (event_try(events->pdata[i], NULL))
            i++;
        else
            g_ptr_array_add(absent, g_ptr_array_steal_index(events, i));
    for (guint i = 0; i < events->len; i++)
        ((Event *)events->pdata[i])->bpf = options->bpf_counters;
    return events;
}

/* Only kernel mode sees a context switch, but anyone learns their number when a command exits. */
static bool add_switches(const Options *options, GPtrArray *events, GPtrArray *absent)
{
    if (!options->command || options->all || options->pid || options->interval_ms ||
        options->duration)
        return false;
    for (guint i = 0; i < absent->len; i++) {
        if (g_str_equal(((Event *)absent->pdata[i])->name, "context-switches")) {
            g_ptr_array_add(events, g_ptr_array_steal_index(absent, i));
            return true;
        }
    }
    return false;
}

static guint metered_events(const Count *count)
{
    return count->events->len - count->adds_switches;
}

static void end_run(Count *count, const CounterRow *totals, int64_t now)
{
    Session *session = count->session;
    TargetUsage usage;
    bool exited = target_usage(session->target, &usage);
    guint metered = metered_events(count);
    g_autofree CounterRow *rows = g_new(CounterRow, count->events->len);
    memcpy(rows, totals, metered * sizeof *rows);
    if (count->adds_switches) {
        rows[metered] = totals[0];
        rows[metered].event = count->first_event + metered;
        rows[metered].value = usage.switches;
        rows[metered].source = "rusage";
        writer_add(session->writer, TABLE_COUNTER, &rows[metered]);
    }
    stat_add(count->stat, rows, now - count->started, exited ? &usage : NULL);
    if (exited && !session->options->all)
        session->run.charged += usage.user + usage.system;
}

static void end_interval(Count *count, const CounterRow *totals, int64_t now)
{
    g_autofree CounterRow *rows = g_memdup2(totals, count->events->len * sizeof *totals);
    for (guint i = 0; i < count->events->len; i++) {
        rows[i].time = now - count->session->epoch;
        rows[i].value -= count->before_interval[i].value;
        rows[i].enabled -= count->before_interval[i].enabled;
        rows[i].running -= count->before_interval[i].running;
        count->before_interval[i] = totals[i];
        writer_add(count->session->writer, TABLE_COUNTER, &rows[i]);
    }
    g_autoptr(Stat) stat = stat_new(count->events);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *time = g_strdup_printf("%12.6f", (double)rows->time / NS_PER_SECOND);
    stat_add(stat, rows, now - count->interval_started, NULL);
    stat_print_events(stat, time, text);
    if (!count->session->options->quiet)
        fputs(text->str, stderr);
    count->interval_started = now;
}

static bool follow(Count *count, Meter *meter, GError **error)
{
    Session *session = count->session;
    int64_t interval = session->options->interval_ms * NS_PER_MS;
    int64_t interval_due = interval ? count->started + interval : INT64_MAX;
    int64_t commit_due = count->started + COMMIT_PERIOD;
    while (true) {
        int64_t due = MIN(interval_due, commit_due), left = due - system_now();
        bool over = !target_wait(session->target, MAX(left, 0));
        int64_t now = system_now();
        if (!over && now < due)
            continue;
        const CounterRow *totals = meter_read(meter, over, error);
        if (!totals)
            return false;
        if (interval && (over || now >= interval_due)) {
            end_interval(count, totals, now);
            interval_due = now + interval - (now - count->started) % interval;
        }
        if (over) {
            end_run(count, totals, now);
            return true;
        }
        if (now >= commit_due) {
            commit_due = now + COMMIT_PERIOD;
            if (!session_commit(session, error))
                return false;
        }
    }
}

static bool count_once(Count *count, uint32_t repeat, GError **error)
{
    const Options *options = count->session->options;
    Target *target = count->session->target;
    bool watches = event_list_needs_program(count->events);
    bool held = watches && options->command && !options->all;
    if (held && !target_start_held(target, options->command, error))
        return false;
    if (watches && !event_list_locate(count->events, options->all ? 0 : target_pid(target), error))
        return false;
    g_autoptr(GPtrArray) metered = g_ptr_array_new();
    for (guint i = 0; i < metered_events(count); i++)
        g_ptr_array_add(metered, count->events->pdata[i]);
    g_autoptr(Meter) meter =
        meter_new(count->session, metered, count->first_event, repeat, held, error);
    if (!meter)
        return false;

    g_autofree CounterRow *before_interval = g_new0(CounterRow, count->events->len);
    count->before_interval = before_interval;
    count->started = count->interval_started = system_now();
    if (repeat == 0) /* so that intervals end at round times, however long the preparations took */
        count->session->epoch = count->started;
    if (held)
        target_release(target);
    else if (!target_start(target, options->command, error))
        return false;
    return follow(count, meter, error);
}

bool count_run(Session *session, GError **error)
{
    const Options *options = session->options;
    if (options->repeat > 1 && (!options->command || options->interval_ms || options->duration))
        return error_usage(error,
                           "--repeat needs a command, and cannot go with --interval or --duration");
    g_autoptr(GPtrArray) absent = event_list_new();
    g_autoptr(GPtrArray) events = choose_events(options, absent);
    if (!event_list_check_countable(events, error))
        return false;
    bool adds_switches = add_switches(options, events, absent);
    g_autoptr(Stat) stat = stat_new(events);
    Count count = {session, events, adds_switches, meter_add_events(session, events), .stat = stat};

    int runs = 0, failures = 0;
    TargetUsage usage;
    do {
        if (!count_once(&count, (uint32_t)runs, error) || !session_commit(session, error))
            return false;
        failures += target_status(session->target) != 0;
    } while (++runs < options->repeat && target_usage(session->target, &usage) &&
             !target_was_interrupted(session->target));

    stat_print(stat, session->run.command, absent, session->notes);
    if (runs > 1 && failures)
        g_string_append_printf(session->notes, "rec: the command failed in %d of %d runs\n",
                               failures, runs);
    return true;
}
