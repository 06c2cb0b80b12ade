#include "collect/count/roster.h"

struct Roster {
    Session *session;
    GHashTable *members; /* by tid */
};

Roster *roster_new(Session *session)
{
    Roster *roster = g_new(Roster, 1);
    *roster = (Roster){session, g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return roster;
}

Member *roster_find(Roster *roster, pid_t tid)
{
    return g_hash_table_lookup(roster->members, GINT_TO_POINTER(tid));
}

GList *roster_members(Roster *roster)
{
    return g_hash_table_get_values(roster->members);
}

static void write_member(Roster *roster, Member *member)
{
    const Counted *thread = &member->thread;
    int64_t epoch = roster->session->epoch;
    if (!member->process || thread->tid == thread->pid)
        writer_put(roster->session->writer, TABLE_PROCESS, &member->process,
                   &(ProcessRow){member->parent, thread->pid, thread->name});
    writer_put(roster->session->writer, TABLE_THREAD, &member->id,
               &(ThreadRow){member->process, thread->tid, thread->name,
                            MAX(thread->started - epoch, 0), MAX(thread->ended - epoch, 0)});
}

static Member *add(Roster *roster, const Counted *thread, const Member *starter)
{
    const Member *leader = thread->tid == thread->pid ? NULL : roster_find(roster, thread->pid);
    Member *member = g_new(Member, 1);
    *member = (Member){.thread = *thread,
                       .family = starter ? starter->family : 0,
                       .process = leader ? leader->process : 0,
                       .parent = starter ? starter->process : 0};
    write_member(roster, member);
    g_hash_table_insert(roster->members, GINT_TO_POINTER(thread->tid), member);
    return member;
}

Member *roster_enter(Roster *roster, const Counted *thread)
{
    /* Two ways of counting see one start a moment apart; ids take far longer to be reused. */
    Member *member = roster_find(roster, thread->tid);
    if (member &&
        (!thread->started || ABS(member->thread.started - thread->started) < NS_PER_SECOND))
        return member;
    return add(roster, thread, NULL);
}

static void note_fork(Roster *roster, const TaskBody *task, int64_t time)
{
    const Member *starter = roster_find(roster, (pid_t)task->ptid);
    Counted thread = {.pid = (pid_t)task->pid, .tid = (pid_t)task->tid, .started = time};
    if (starter)
        g_strlcpy(thread.name, starter->thread.name, sizeof thread.name);
    add(roster, &thread, starter);
}

static void note_name(Roster *roster, const CommBody *comm, int64_t time)
{
    Counted thread = {.pid = (pid_t)comm->pid, .tid = (pid_t)comm->tid, .started = time};
    Member *member = roster_find(roster, thread.tid) ?: add(roster, &thread, NULL);
    g_strlcpy(member->thread.name, comm->name, sizeof thread.name);
    write_member(roster, member);
}

static void note_exit(Roster *roster, Member *member, int64_t time)
{
    if (member) {
        member->thread.ended = time;
        write_member(roster, member);
    }
}

void roster_update(Roster *roster, const Record *record)
{
    if (record->type == PERF_RECORD_FORK)
        note_fork(roster, record->body, record->time);
    else if (record->type == PERF_RECORD_COMM)
        note_name(roster, record->body, record->time);
    else if (record->type == PERF_RECORD_EXIT)
        note_exit(roster, roster_find(roster, record->tid), record->time);
}

void roster_free(Roster *roster)
{
    g_autoptr(GList) members = roster_members(roster);
    for (GList *link = members; link; link = link->next)
        if (!((Member *)link->data)->thread.ended)
            note_exit(roster, link->data, system_now());
    g_hash_table_unref(roster->members);
    g_free(roster);
}
