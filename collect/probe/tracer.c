#include "collect/probe/tracer.h"

#include "collect/probe/tracee.h"
#include "collect/probe/watch.h"

#include <sys/wait.h>

enum {
    POLL_MS = 3,
    STOPS_AT_ONCE = 64,
    LOADER_CALLS = 2, /* at a program's start: before and after it maps the libraries */
};

typedef struct {
    pid_t pid;
    Layout layout;
    unsigned loader_calls;
    GQueue threads;
} Process;

typedef struct {
    pid_t tid;
    GList link;
    Process *process;
    Watch *watch;
    Retry retry;
} Thread;

struct Tracer {
    Target *target;
    ProbeSet *set;
    Supplies *supplies;
    Guardian *guardian;
    GHashTable *processes, *threads; /* by id */
    int64_t next_poll;
    bool under_way, leaving;
    bool saw_dlopen; /* or cannot rule one out; it holds for all, since fork copies libraries */
    GError *failure;
};

Tracer *tracer_new(Target *target, ProbeSet *set, Supplies *supplies, Guardian *guardian)
{
    Tracer *tracer = g_new(Tracer, 1);
    *tracer = (Tracer){.target = target,
                       .set = set,
                       .supplies = supplies,
                       .guardian = guardian,
                       .processes = g_hash_table_new(g_int_hash, g_int_equal),
                       .threads = g_hash_table_new(g_int_hash, g_int_equal)};
    target_set_traced(target, true);
    return tracer;
}

/* Takes over `error`. Anything may fail on a thread that is being killed, and nothing is lost. */
static void note_failure(Tracer *tracer, pid_t tid, GError *error)
{
    if (tracer->failure || tracee_is_dying(tid))
        g_error_free(error);
    else
        tracer->failure = error;
}

static void arm(Tracer *tracer, const Thread *thread)
{
    GError *error = NULL;
    if (!watch_arm(thread->watch, &thread->process->layout, &error))
        note_failure(tracer, thread->tid, error);
}

/* Looks at what the process has mapped, through its thread `tid`. */
static void survey(Tracer *tracer, Process *process, pid_t tid)
{
    tracer->saw_dlopen |= process->loader_calls > LOADER_CALLS;
    Stage stage = process->loader_calls < LOADER_CALLS ? STAGE_STARTING
                  : tracer->saw_dlopen                 ? STAGE_LOADING
                                                       : STAGE_STARTED;
    g_auto(Layout) layout = {0};
    GError *error = NULL;
    if (!probe_set_place(tracer->set, tid, stage, &layout, &error))
        note_failure(tracer, tid, error);
    if (process->layout.placements && layout_equal(&layout, &process->layout))
        return;
    layout_clear(&process->layout);
    process->layout = layout;
    layout.placements = NULL;
    for (GList *link = process->threads.head; link; link = link->next)
        arm(tracer, link->data);
}

static Process *add_process(Tracer *tracer, pid_t pid, pid_t tid, bool loaded)
{
    Process *process = g_new(Process, 1);
    *process = (Process){.pid = pid, .loader_calls = loaded ? LOADER_CALLS : 0};
    g_hash_table_insert(tracer->processes, &process->pid, process);
    guardian_mind(tracer->guardian, pid, true);
    survey(tracer, process, tid);
    return process;
}

static void add_thread(Tracer *tracer, pid_t tid, bool loaded)
{
    pid_t pid = tracee_process(tid);
    Process *process = g_hash_table_lookup(tracer->processes, &pid);
    if (!process)
        process = add_process(tracer, pid, tid, loaded);
    Thread *thread = g_new(Thread, 1);
    *thread = (Thread){tid, {.data = thread}, process, .watch = watch_new(tracer->supplies, tid)};
    g_hash_table_insert(tracer->threads, &thread->tid, thread);
    g_queue_push_tail_link(&process->threads, &thread->link);
    arm(tracer, thread);
}

static void remove_thread(Tracer *tracer, pid_t tid)
{
    Thread *thread = g_hash_table_lookup(tracer->threads, &tid);
    if (!thread)
        return;
    Process *process = thread->process;
    g_hash_table_remove(tracer->threads, &tid);
    g_queue_unlink(&process->threads, &thread->link);
    watch_free(thread->watch);
    g_free(thread);
    if (process->threads.length)
        return;
    g_hash_table_remove(tracer->processes, &process->pid);
    guardian_mind(tracer->guardian, process->pid, false);
    layout_clear(&process->layout);
    g_free(process);
}

static void remove_process(Tracer *tracer, pid_t pid)
{
    for (Process *process; (process = g_hash_table_lookup(tracer->processes, &pid));)
        remove_thread(tracer, ((Thread *)process->threads.head->data)->tid);
}

static void visit(Tracer *tracer, const Thread *thread)
{
    GError *error = NULL;
    if (!watch_stopped(thread->watch, &error))
        note_failure(tracer, thread->tid, error);
    if (watch_saw_loader(thread->watch)) {
        thread->process->loader_calls++;
        survey(tracer, thread->process, thread->tid);
    }
}

static void handle_stop(Tracer *tracer, pid_t tid, int status)
{
    bool execed = tracee_has_execed(status);
    if (execed)
        remove_process(tracer, tid);
    Thread *thread = g_hash_table_lookup(tracer->threads, &tid);
    if (thread)
        visit(tracer, thread);
    else if (!tracer->leaving)
        add_thread(tracer, tid, !execed);

    /* A program that cannot be probed as asked is left stopped, if it has not yet begun. */
    if (tracer->failure && !tracer->under_way)
        return;
    const Process *process = thread ? thread->process : NULL;
    tracer->under_way |=
        !process || !process->layout.loader.address || process->loader_calls >= LOADER_CALLS;
    tracee_resume(tid, status, thread ? &thread->retry : &(Retry){0});
}

/* False if more may be waiting. */
static bool handle_stops(Tracer *tracer)
{
    for (int i = 0; i < STOPS_AT_ONCE; i++) {
        int status;
        pid_t tid = target_reap(tracer->target, &status);
        if (tid <= 0)
            return true;
        if (WIFSTOPPED(status))
            handle_stop(tracer, tid, status);
        else
            remove_thread(tracer, tid);
    }
    return false;
}

static void poll_thread(void *tid G_GNUC_UNUSED, void *value, void *now)
{
    Thread *thread = value;
    watch_poll(thread->watch);
    retry_poll(&thread->retry, thread->tid, *(int64_t *)now);
}

int64_t tracer_serve(Tracer *tracer)
{
    bool idle = handle_stops(tracer);
    int64_t now = system_now();
    if (now >= tracer->next_poll) {
        g_hash_table_foreach(tracer->threads, poll_thread, &now);
        tracer->next_poll = now + POLL_MS * NS_PER_MS;
    }
    return idle ? tracer->next_poll - now : 0;
}

bool tracer_attach(Tracer *tracer, pid_t pid, bool loaded, GError **error)
{
    tracer->saw_dlopen = loaded;
    /* A thread that is not yet traced may start another meanwhile. */
    for (bool found = true; found;) {
        found = false;
        g_autoptr(GArray) tids = system_numbered_entries("/proc/%d/task", pid);
        for (guint i = 0; i < tids->len; i++) {
            pid_t tid = g_array_index(tids, pid_t, i);
            if (g_hash_table_contains(tracer->threads, &tid) || tracee_is_dying(tid))
                continue;
            GError *refusal = NULL;
            if (tracee_seize(tid, &refusal))
                add_thread(tracer, tid, loaded);
            else
                note_failure(tracer, tid, refusal);
            if (tracer->failure)
                return error_fail(error, "%s", tracer->failure->message);
            found = true;
        }
    }
    tracer->under_way = loaded;
    return true;
}

const GError *tracer_failure(const Tracer *tracer)
{
    return tracer->failure;
}

bool tracer_is_under_way(const Tracer *tracer)
{
    return tracer->under_way;
}

void tracer_free(Tracer *tracer)
{
    tracer->leaving = true;
    g_autoptr(GList) threads = g_hash_table_get_values(tracer->threads);
    for (GList *link = threads; link; link = link->next)
        link->data = GINT_TO_POINTER(((Thread *)link->data)->tid);
    for (GList *link = threads; link; link = link->next) {
        pid_t tid = GPOINTER_TO_INT(link->data);
        remove_thread(tracer, tid);
        /* A probe's last SIGSTOP must not arrive after its tracer has gone. */
        int64_t deadline = system_now() + NS_PER_SECOND;
        for (bool pending = true; pending && system_now() < deadline;) {
            pending = tracer->under_way && tracee_will_stop(tid);
            pending |= !handle_stops(tracer);
        }
    }
    target_set_traced(tracer->target, false);
    g_hash_table_unref(tracer->threads);
    g_hash_table_unref(tracer->processes);
    g_clear_error(&tracer->failure);
    g_free(tracer);
}
