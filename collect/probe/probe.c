/* rec --probe: what the counters count between each function's entry and its return. */
#include "collect/event.h"
#include "collect/modes.h"
#include "collect/priority.h"
#include "collect/probe/tracer.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>

enum {
    COMMIT_MS = 250,
};

typedef struct {
    Session *session;
    ProbeSet *set;
    Supplies supplies;
    Guardian *guardian;
    Id first_event;
    Id *rows; /* by probe, then by event */
    GError **error;
} Probing;

/* Those of the usual counters that this machine and this user have. A group with a hardware
 * event is blind on any other kind of core. */
static GPtrArray *default_events(void)
{
    GPtrArray *events = event_list_new();
    event_list_parse(events, "task-clock,page-faults,context-switches,cycles,instructions", NULL);
    for (guint i = events->len; i-- > 0;)
        if (!event_try(events->pdata[i], NULL) ||
            (event_can_wait(events->pdata[i]) && event_cores_differ()))
            g_ptr_array_remove_index(events, i);
    return events;
}

static bool check_request(const Options *options, const GPtrArray *events, GError **error)
{
    /* Traps that are placed while a thread runs can miss its entries or its returns. */
    if (options->all || options->pid)
        return error_usage(error, "--probe needs a command, and cannot take -a or -p");
    for (guint i = 0; i < events->len; i++) {
        const Event *event = events->pdata[i];
        if (event->bpf)
            return error_usage(error, "%s: the b modifier is for --count", event->name);
    }
    return event_list_check_countable(events, error);
}

static void add_events(Probing *probing)
{
    Writer *writer = probing->session->writer;
    const GPtrArray *events = probing->supplies.events;
    for (guint i = 0; i < events->len; i++) {
        const Event *event = events->pdata[i];
        Id id = writer_add(writer, TABLE_EVENT, &(EventRow){event->name, event->role, 0, 1});
        probing->first_event = id - i;
    }
}

static bool commit(Probing *probing, GError **error)
{
    const GPtrArray *probes = probe_set_list(probing->set);
    Id *id = probing->rows;
    for (guint i = 0; i < probes->len; i++) {
        const Probe *probe = probes->pdata[i];
        const CallTally *tally = probe->tally;
        for (guint j = 0; j < probing->supplies.events->len; j++) {
            const Spread *spread = &tally->spreads[j];
            ProbeRow row = {.function = probe->function,
                            .object = probe->path ? probe->path : "",
                            .event = probing->first_event + j,
                            .calls = tally->calls,
                            .unreturned = tally->calls - tally->returned,
                            .total = spread->total,
                            .min = spread->min,
                            .max = spread->max};
            writer_put(probing->session->writer, TABLE_PROBE, id++, &row);
        }
    }
    return session_commit(probing->session, error);
}

static bool follow_target(Probing *probing, Tracer *tracer, GError **error)
{
    Target *target = probing->session->target;
    int64_t next_commit = 0, timeout;
    do {
        timeout = tracer_serve(tracer);
        if (tracer_failure(tracer) && !tracer_is_under_way(tracer))
            break;
        if (system_now() >= next_commit) {
            if (!commit(probing, error))
                return false;
            next_commit = system_now() + COMMIT_MS * NS_PER_MS;
        }
    } while (target_wait(target, timeout));
    return !tracer_failure(tracer) || error_fail(error, "%s", tracer_failure(tracer)->message);
}

/* Runs in a thread of its own, whose end lets go of whatever outlives the recording. */
static void *trace(void *data)
{
    Probing *probing = data;
    Target *target = probing->session->target;
    bool is_command = probing->session->options->command;
    priority_raise(PRIORITY_PROMPT);
    g_autoptr(Tracer) tracer =
        tracer_new(target, probing->set, &probing->supplies, probing->guardian);
    bool attached = tracer_attach(tracer, target_pid(target), !is_command, probing->error);
    if (attached && is_command)
        kill(target_pid(target), SIGCONT);
    bool followed = attached && follow_target(probing, tracer, probing->error);
    if (!attached || (!followed && !tracer_is_under_way(tracer)))
        target_abandon(target);
    return followed ? probing : NULL;
}

/* Leaves a command stopped at its first instruction and untraced, so that it can be seized. */
static bool start_stopped(Probing *probing, GError **error)
{
    Target *target = probing->session->target;
    char **command = probing->session->options->command;
    if (!target_start_held(target, command, error))
        return false;
    if (command) {
        guardian_mind(probing->guardian, target_pid(target), true);
        kill(target_pid(target), SIGSTOP);
    }
    target_release(target);
    if (command)
        waitid(P_PID, (id_t)target_pid(target), &(siginfo_t){0}, WSTOPPED | WEXITED | WNOWAIT);
    return true;
}

static bool check_results(const Probing *probing, GError **error)
{
    const GPtrArray *probes = probe_set_list(probing->set);
    for (guint i = 0; i < probes->len; i++) {
        const Probe *probe = probes->pdata[i];
        if (!probe->is_placed)
            return error_fail(error, "%s was not probed: no %s that has it was loaded",
                              probe->function, probe->object ? probe->object : "file");
    }
    if (probing->supplies.multiplexed && event_cores_differ())
        return error_fail(error, "hardware events count on one kind of core, so calls were missed; "
                                 "keep the program on that kind with taskset, or ask for fewer");
    if (probing->supplies.multiplexed)
        return error_fail(error, "the counters had to take turns on the PMU, so calls were missed; "
                                 "ask for fewer hardware events");
    return true;
}

static void note_results(const Probing *probing)
{
    Session *session = probing->session;
    const GPtrArray *probes = probe_set_list(probing->set);
    for (guint i = 0; i < probes->len; i++) {
        const Probe *probe = probes->pdata[i];
        uint64_t calls = probe->tally->calls, unreturned = calls - probe->tally->returned;
        g_string_append_printf(session->notes, "rec: %s: %" PRIu64 " call%s", probe->function,
                               calls, calls == 1 ? "" : "s");
        if (unreturned)
            g_string_append_printf(session->notes, ", of which %" PRIu64 " never returned",
                                   unreturned);
        if (unreturned && probing->supplies.starved)
            g_string_append(
                session->notes,
                " or did so unseen, for want of breakpoints (probe fewer functions to tell)");
        g_string_append_c(session->notes, '\n');
    }
    if (probing->supplies.lost)
        g_string_append_printf(session->notes,
                               "rec: %" PRIu64 " records were lost, so calls are missing\n",
                               probing->supplies.lost);
}

static bool record(Probing *probing, GError **error)
{
    Session *session = probing->session;
    if (!start_stopped(probing, error))
        return false;
    add_events(probing);
    bool traced = g_thread_join(g_thread_new("tracer", trace, probing));

    TargetUsage usage;
    if (target_usage(session->target, &usage))
        session->run.charged = usage.user + usage.system;
    if (probing->supplies.lost)
        writer_add(
            session->writer, TABLE_LOSS,
            &(LossRow){system_now() - session->epoch, LOSS_SAMPLES, 0, probing->supplies.lost});
    note_results(probing);
    return commit(probing, traced ? error : NULL) && traced && check_results(probing, error);
}

bool probe_run(Session *session, GError **error)
{
    const Options *options = session->options;
    g_autoptr(GPtrArray) events =
        options->events->len ? g_ptr_array_ref(options->events) : default_events();
    if (!check_request(options, events, error))
        return false;
    g_autoptr(Guardian) guardian = guardian_new(error);
    g_autoptr(ProbeSet) set = guardian ? probe_set_new(options->probes, events->len, error) : NULL;
    if (!set)
        return false;

    g_autofree Id *rows = g_new0(Id, (size_t)probe_set_list(set)->len * events->len);
    Probing probing = {
        .session = session, .rows = rows, .set = set, .guardian = guardian, .error = error};
    supplies_init(&probing.supplies, events);
    bool recorded = record(&probing, error);
    supplies_clear(&probing.supplies);
    return recorded;
}
