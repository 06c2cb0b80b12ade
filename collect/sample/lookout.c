#include "collect/sample/lookout.h"

#include "collect/sample/blocked.h"
#include "collect/system.h"

struct Lookout {
    Tasks *tasks;
    Catalog *catalog;
    Unwinder *unwinder;
    int64_t epoch, last_looks;
    GArray *blocked; /* of tids */
    GByteArray *scratch;
};

Lookout *lookout_new(Tasks *tasks, Catalog *catalog, Unwinder *unwinder, int64_t epoch)
{
    Lookout *lookout = g_new(Lookout, 1);
    *lookout = (Lookout){.tasks = tasks,
                         .catalog = catalog,
                         .unwinder = unwinder,
                         .epoch = epoch,
                         .blocked = g_array_new(false, false, sizeof(pid_t)),
                         .scratch = g_byte_array_new()};
    return lookout;
}

void lookout_free(Lookout *lookout)
{
    g_array_unref(lookout->blocked);
    g_byte_array_unref(lookout->scratch);
    g_free(lookout);
}

void lookout_add(Lookout *lookout, Thread *thread)
{
    if (!thread->listed && ledger_wants_look(&thread->ledger)) {
        g_array_append_val(lookout->blocked, thread->tid);
        thread->listed = true;
    }
}

bool lookout_has_blocked(const Lookout *lookout)
{
    return lookout->blocked->len > 0;
}

static void look_at(Lookout *lookout, Thread *thread, int64_t interval)
{
    BlockedThread blocked;
    if (!blocked_thread_read(&blocked, thread->process->pid, thread->tid, lookout->unwinder,
                             tasks_space(lookout->tasks, thread->process), lookout->scratch))
        return;
    thread->queueing = blocked.queueing;
    Id stack = catalog_stack_of(lookout->catalog, 0, blocked.walk.frames, blocked.walk.count);
    ledger_look(&thread->ledger,
                (Look){stack, blocked.role, blocked.copied - lookout->epoch, interval});
}

void lookout_look(Lookout *lookout, int64_t now)
{
    for (guint i = 0; i < lookout->blocked->len; i++) {
        Thread *thread = tasks_find(lookout->tasks, g_array_index(lookout->blocked, pid_t, i));
        if (!thread)
            continue;
        thread->listed = false;
        if (ledger_wants_look(&thread->ledger))
            look_at(lookout, thread, now - lookout->last_looks);
    }
    g_array_set_size(lookout->blocked, 0);
    lookout->last_looks = now;
}

void lookout_see_arrival(Thread *thread, int64_t time)
{
    if (!thread->queueing.arrivals)
        return;
    Queueing before = thread->queueing;
    thread->queueing = (Queueing){0};
    if (!ledger_sees_whole_wait(&thread->ledger, time))
        return;
    /* If it has had a CPU again since then, the sum holds other delays too. */
    Queueing now = queueing_read(thread->process->pid, thread->tid);
    if (now.arrivals == before.arrivals + 1)
        ledger_wake(&thread->ledger, time - (now.delay - before.delay));
}
