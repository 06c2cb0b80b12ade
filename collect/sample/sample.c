/* The sampling mode's loop: read the rings, look at blocked threads, commit. */
#include "collect/count/meter.h"
#include "collect/modes.h"
#include "collect/priority.h"
#include "collect/sample/period.h"
#include "collect/sample/totals.h"

#include <inttypes.h>

enum {
    IDLE_NS = 10 * NS_PER_MS,  /* between reads, while no thread blocks */
    LOOK_NS = NS_PER_MS,       /* the mean between looks, while threads do */
    ALERT_NS = 30 * NS_PER_MS, /* how long after a thread has blocked more are expected to */
    LOOK_DUTY = 10,            /* looking takes at most one part in this many of a CPU */
    COMMIT_NS = 250 * NS_PER_MS,
    BACKLOG_MAX = 128 << 20,
};

typedef struct {
    Session *session;
    Recorder *recorder;
    Taps *taps;
    GRand *random;
    int64_t alert_until, next_look, next_commit;
} Loop;

static void look(Loop *loop, int64_t now)
{
    if (lookout_has_blocked(loop->recorder->lookout))
        loop->alert_until = now + ALERT_NS;
    if (now < loop->next_look)
        return;
    int64_t before = system_clock(CLOCK_THREAD_CPUTIME_ID);
    lookout_look(loop->recorder->lookout, now - loop->session->epoch);
    int64_t cost = system_clock(CLOCK_THREAD_CPUTIME_ID) - before;
    loop->next_look = now + MIN(cost * LOOK_DUTY, COMMIT_NS);
}

static int64_t pause_after(Loop *loop, int64_t now)
{
    int64_t pause = MIN(now < loop->alert_until ? LOOK_NS : IDLE_NS, taps_capacity(loop->taps) / 5);
    /* At random, so that the looks do not fall into step with the target's waits. */
    return (int64_t)((double)pause * g_rand_double_range(loop->random, 0.5, 1.5));
}

/* Reading again at once, when that took long, keeps what the looks rest on fresh. */
static int64_t catch_up(Loop *loop)
{
    enum {
        FRESH_NS = 20000,
        TRIES = 3
    };
    int64_t now = 0;
    for (int i = 0; i < TRIES && system_now() - now > FRESH_NS; i++) {
        now = system_now();
        if (stacker_snapshot(loop->recorder->stacker))
            loop->alert_until = now + ALERT_NS;
        stream_read(taps_stream(loop->taps), now, recorder_handle, loop->recorder);
        if (!lookout_has_blocked(loop->recorder->lookout))
            break;
    }
    return now;
}

static bool follow(Loop *loop, GError **error)
{
    Session *session = loop->session;
    int64_t now = system_now();
    loop->alert_until = now + ALERT_NS;
    loop->next_commit = now + COMMIT_NS;
    while (target_wait(session->target, pause_after(loop, now))) {
        /* Behind a slow disk the rings overflow, which is counted, and memory stays bounded. */
        bool stalled = writer_backlog(session->writer) > BACKLOG_MAX;
        if (!stalled) {
            now = catch_up(loop);
            look(loop, now);
            tasks_survey(loop->recorder->tasks, now - session->epoch);
        }
        if (stalled || now >= loop->next_commit) {
            recorder_settle(loop->recorder, now);
            if (!session_commit(session, error))
                return false;
            loop->next_commit = now + COMMIT_NS;
        }
    }
    return true;
}

static bool start(Loop *loop, bool held, GError **error)
{
    const Options *options = loop->session->options;
    Target *target = loop->session->target;
    if (options->pid) {
        g_autoptr(GArray) tids = target_tasks(target);
        for (guint i = 0; i < tids->len; i++) {
            pid_t tid = g_array_index(tids, pid_t, i);
            if (!system_task_is_zombie(tid))
                recorder_adopt(loop->recorder, options->pid, tid, system_now());
        }
    }
    if (options->pid || options->all)
        taps_enable(loop->taps, true);
    if (held)
        target_release(target);
    else if (!target_start(target, options->command, error))
        return false;
    tasks_follow(loop->recorder->tasks, target_pid(target));
    priority_raise(PRIORITY_PROMPT);
    return true;
}

static void note_quality(GString *notes, const Recorder *recorder)
{
    const RecorderCounts *counts = &recorder->counts;
    g_string_append_printf(notes, "rec: %" PRIu64 " sample%s", counts->samples,
                           counts->samples == 1 ? "" : "s");
    if (counts->samples) {
        uint64_t per_mille = 1000 * counts->complete / counts->samples;
        g_string_append_printf(notes, ", %.1f%% with complete stacks", (double)per_mille / 10);
    }
    if (counts->lost[LOSS_SAMPLES])
        g_string_append_printf(notes, ", %" PRIu64 " lost (lower -F, or raise 'ulimit -l')\n",
                               counts->lost[LOSS_SAMPLES]);
    else
        g_string_append(notes, ", none lost\n");
    if (counts->lost[LOSS_RECORDS])
        g_string_append_printf(notes,
                               "rec: %" PRIu64
                               " records of switches and mappings were lost (raise 'ulimit -l')\n",
                               counts->lost[LOSS_RECORDS]);
    if (counts->lost[LOSS_THROTTLED])
        g_string_append_printf(
            notes, "rec: the kernel throttled sampling %" PRIu64 " times (sample less often)\n",
            counts->lost[LOSS_THROTTLED]);
    if (catalog_has_overflowed(recorder->books.catalog))
        g_string_append(
            notes,
            "rec: the table of stacks filled; new ones are under <Memory-cap> (raise --memory)\n");
}

bool sample_run(Session *session, GError **error)
{
    const Options *options = session->options;
    g_autoptr(GRand) random = g_rand_new();
    RecorderSetup setup = {
        .writer = session->writer,
        .epoch = session->epoch,
        .started = session->run.started,
        .period = period_choose(options->frequency, random),
        .layout = taps_layout(),
        .whole_machine = options->all,
        .memory = (size_t)options->memory_mb << 20,
    };
    g_autoptr(Recorder) recorder = recorder_new(&setup);
    g_autoptr(Taps) taps = taps_open(session, recorder, error);
    if (!taps)
        return false;
    bool held = taps_are_deferring(taps);
    if (held && (!target_start_held(session->target, options->command, error) ||
                 !taps_open_deferred(taps, target_pid(session->target), error)))
        return false;
    g_autoptr(Meter) meter = meter_new_beside_samples(session, held, error);
    if (!meter)
        return false;
    Loop loop = {.session = session, .recorder = recorder, .taps = taps, .random = random};
    Baseline baseline = totals_baseline(options);
    if (!start(&loop, held, error) || !follow(&loop, error))
        return false;

    int64_t now = system_now();
    taps_enable(taps, false);
    bool counted = meter_finish(meter, error);
    stream_read(taps_stream(taps), now, recorder_handle, recorder);
    totals_write(session, recorder, taps, baseline, now);
    note_quality(session->notes, recorder);
    return counted;
}
