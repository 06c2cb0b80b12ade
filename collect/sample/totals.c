#include "collect/sample/totals.h"

enum {
    FIRST_THREAD = 1
};

static int64_t process_cpu_time(pid_t pid)
{
    clockid_t clock;
    return pid && clock_getcpuclockid(pid, &clock) == 0 ? system_clock(clock) : -1;
}

Baseline totals_baseline(const Options *options)
{
    return (Baseline){system_time_taken(), process_cpu_time(options->pid)};
}

/* The kernel's figure for everything that was recorded, or 0 if it has none. Its accounts leave
 * out some processes, such as daemons, and for those our own figure stands. */
static int64_t charged_time(const Session *session, Baseline baseline, CpuTimes ours)
{
    TargetUsage usage;
    if (!session->options->all && target_usage(session->target, &usage))
        return usage.user + usage.system + ours.all - ours.own - ours.children;
    int64_t process = process_cpu_time(session->options->pid);
    return process < 0 ? 0 : process - baseline.process + ours.all - ours.own;
}

static Id add_unsampled(Session *session, Recorder *recorder, Id event, int64_t weight,
                        int64_t time)
{
    if (weight <= 0 || !recorder->counts.threads)
        return 0;
    Id stack = books_named_stack(&recorder->books, 0, FRAME_UNSAMPLED);
    SampleRow row = {
        .time = time, .weight = weight, .thread = FIRST_THREAD, .event = event, .stack = stack};
    return writer_add(session->writer, TABLE_SAMPLE, &row);
}

static void add_total(Session *session, Id event, TapCount count, bool user_only)
{
    CounterRow row = {.event = event,
                      .value = count.value,
                      .enabled = count.enabled,
                      .running = count.running,
                      .source = "perf",
                      .user_only = user_only};
    writer_add(session->writer, TABLE_COUNTER, &row);
}

/* A task is charged from the moment that it is chosen to run, some microseconds before its events
 * see it. Where that matters, it is moved from the waits that hold it to their running time. */
static void charge_switches(Session *session, const Recorder *recorder, Id row, int64_t unseen,
                            int64_t total)
{
    enum {
        SWITCH_MAX_NS = 8000
    };
    int64_t switches = (int64_t)recorder->counts.switches;
    int64_t cost = row && switches ? MIN(unseen / switches, SWITCH_MAX_NS) : 0;
    if (cost * switches > total / 200)
        writer_charge_switches(session->writer, row, cost);
}

static void write_cpu_time(Session *session, Recorder *recorder, Baseline baseline, CpuTimes ours,
                           int64_t time)
{
    Id event = recorder->books.events[ROLE_RUNNING];
    int64_t charged = charged_time(session, baseline, ours), total = charged ? charged : ours.all;
    if (total < ours.all) {
        /* What a hypervisor cannot explain is the time of children that nobody waited for. The
         * kernel's figure then says nothing, and only stalls are given back. */
        int64_t tick = NS_PER_SECOND / sysconf(_SC_CLK_TCK);
        int64_t taken = system_time_taken() - baseline.taken, excess = ours.all - total;
        bool explained = !ours.children || excess <= taken + (taken ? tick : 0);
        ours.all -= books_refund(&recorder->books, explained ? excess : taken);
        total = explained ? total : ours.all;
        EventRow row = {"cpu", ROLE_RUNNING, (uint64_t)recorder->setup.period,
                        (double)total / (double)ours.all};
        writer_replace(session->writer, TABLE_EVENT, event, &row);
    }
    Id rest = add_unsampled(session, recorder, event, total - ours.all, time);
    charge_switches(session, recorder, rest, total - ours.all, total);
    session->run.charged = charged ? total : 0;
    add_total(session, event, (TapCount){total, total, total}, false);
    add_total(session, recorder->switch_counter,
              (TapCount){recorder->counts.switches, total, total}, false);
}

/* An event that is opened per CPU is enabled whenever its task runs anywhere, so it is the clock,
 * which never has to share a counter, that tells how long it should have run. */
static void write_events(Session *session, Recorder *recorder, const Taps *taps, int64_t time)
{
    uint64_t should_run = taps_count(taps, CHANNEL_CLOCK).running;
    for (guint i = 0; i < recorder->events->len; i++) {
        SampledEvent *event = &g_array_index(recorder->events, SampledEvent, i);
        TapCount count = taps_count(taps, CHANNEL_EVENTS + i);
        bool multiplexed = taps_can_wait(taps, CHANNEL_EVENTS + i) && count.running &&
                           count.running < should_run - should_run / 100;
        count.enabled = multiplexed || !count.running ? should_run : count.running;
        if (multiplexed) {
            event->row.scale = (double)count.enabled / (double)count.running;
            writer_replace(session->writer, TABLE_EVENT, event->id, &event->row);
        }
        add_unsampled(session, recorder, event->id, (int64_t)(count.value - event->sampled), time);
        add_total(session, event->id, count,
                  event->row.role == ROLE_COUNT && !recorder->setup.layout.kernel_chain);
    }
}

void totals_write(Session *session, Recorder *recorder, const Taps *taps, Baseline baseline,
                  int64_t now)
{
    CpuTimes ours = recorder_finish(recorder, now);
    write_cpu_time(session, recorder, baseline, ours, now - session->epoch);
    write_events(session, recorder, taps, now - session->epoch);
}
