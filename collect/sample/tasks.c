#include "collect/sample/tasks.h"

#include "collect/system.h"

enum {
    NOTABLE_CPU_NS =
        10 * NS_PER_MS, /* a process with less, if it was never read, gets no segments */
    SURVEY_PAUSE_NS = 5 * NS_PER_MS,
};

struct Tasks {
    Books *books;
    Loader *loader;
    int64_t started;
    GHashTable *threads, *processes; /* by tid and pid */
    ThreadFarewell *farewell;
    void *farewell_data;
    pid_t followed;
    bool finishing;
    int64_t next_survey;
    CpuTimes times;
};

Tasks *tasks_new(Books *books, int64_t started, ThreadFarewell *farewell, void *data)
{
    Tasks *tasks = g_new(Tasks, 1);
    *tasks = (Tasks){.books = books,
                     .loader = loader_new(books->catalog),
                     .started = started,
                     .threads = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                     .processes = g_hash_table_new(NULL, NULL),
                     .farewell = farewell,
                     .farewell_data = data};
    return tasks;
}

void tasks_free(Tasks *tasks)
{
    tasks_finish(tasks, 0);
    g_hash_table_unref(tasks->threads);
    g_hash_table_unref(tasks->processes);
    loader_free(tasks->loader);
    g_free(tasks);
}

Thread *tasks_find(Tasks *tasks, pid_t tid)
{
    return g_hash_table_lookup(tasks->threads, GINT_TO_POINTER(tid));
}

static Process *find_process(Tasks *tasks, pid_t pid)
{
    return g_hash_table_lookup(tasks->processes, GINT_TO_POINTER(pid));
}

static void process_begin_program(Tasks *tasks, Process *process, Id parent, const char *name,
                                  int64_t time)
{
    process->id =
        writer_add(tasks->books->writer, TABLE_PROCESS, &(ProcessRow){parent, process->pid, name});
    survey_init(&process->survey, tasks->books->writer, process->id, time);
}

static void process_end_program(const Tasks *tasks, Process *process)
{
    if (process->survey.has_read || process->cpu_time >= NOTABLE_CPU_NS ||
        process->pid == tasks->followed)
        survey_complete(&process->survey, &process->space);
    survey_clear(&process->survey);
    g_clear_pointer(&process->jit, jit_free);
    space_clear(&process->space);
}

static Process *process_begin(Tasks *tasks, pid_t pid, const Process *parent, const char *name,
                              int64_t time)
{
    Process *process = g_new(Process, 1);
    *process = (Process){.pid = pid,
                         .parent = parent ? parent->pid : pid,
                         .parent_family = parent ? parent->family : 0,
                         .started = parent ? tasks->started + time : 0,
                         .stale = !parent || parent->stale};
    space_init(&process->space, parent ? &parent->space : NULL);
    process_begin_program(tasks, process, parent ? parent->id : 0, name, time);
    process->family = process->id;
    g_hash_table_insert(tasks->processes, GINT_TO_POINTER(pid), process);
    return process;
}

static void process_end(Tasks *tasks, Process *process)
{
    process_end_program(tasks, process);
    Process *parent = find_process(tasks, process->parent);
    if (parent && parent->family == process->parent_family && !tasks->finishing)
        parent->children_cpu_time += process->cpu_time + process->children_cpu_time;
    if (process->pid == tasks->followed) {
        tasks->times.own = process->cpu_time;
        tasks->times.children = process->children_cpu_time;
        tasks->followed = 0;
    }
    g_hash_table_remove(tasks->processes, GINT_TO_POINTER(process->pid));
    g_free(process);
}

static Thread *thread_begin(Tasks *tasks, Process *process, pid_t tid, const char *name,
                            EventRole state, int64_t time)
{
    Thread *thread = g_new(Thread, 1);
    *thread = (Thread){
        .tid = tid,
        .process = process,
        .link.data = thread,
        .row = {.process = process->id, .tid = tid, .name = thread->name, .started = time}};
    g_strlcpy(thread->name, name, sizeof thread->name);
    Id id = writer_add(tasks->books->writer, TABLE_THREAD, &thread->row);
    ledger_init(&thread->ledger, tasks->books, id, state, time);
    g_queue_push_tail_link(&process->threads, &thread->link);

    Thread *earlier = tasks_find(tasks, tid);
    if (earlier) /* its exit was lost */
        tasks_end(tasks, earlier, time);
    g_hash_table_insert(tasks->threads, GINT_TO_POINTER(tid), thread);
    return thread;
}

static void thread_end(Tasks *tasks, Thread *thread, int64_t time)
{
    ledger_close(&thread->ledger, time);
    thread->row.ended = MAX(time, thread->ledger.since);
    writer_replace(tasks->books->writer, TABLE_THREAD, thread->ledger.thread, &thread->row);
    tasks->times.all += thread->ledger.cpu_time;
    thread->process->cpu_time += thread->ledger.cpu_time;
    g_queue_unlink(&thread->process->threads, &thread->link);
    tasks->farewell(thread, tasks->farewell_data);
    g_hash_table_remove(tasks->threads, GINT_TO_POINTER(thread->tid));
}

static void end_threads(Tasks *tasks, Process *process, int64_t time)
{
    while (process->threads.head)
        thread_end(tasks, process->threads.head->data, time);
}

void tasks_end(Tasks *tasks, Thread *thread, int64_t time)
{
    Process *process = thread->process;
    thread_end(tasks, thread, time);
    if (!process->threads.head)
        process_end(tasks, process);
}

static char *read_name(pid_t pid, pid_t tid)
{
    char *name = system_read("/proc/%d/task/%d/comm", pid, tid);
    return name ? g_strchomp(name) : g_strdup("");
}

Thread *tasks_get(Tasks *tasks, pid_t pid, pid_t tid, EventRole state, int64_t time)
{
    Thread *thread = tasks_find(tasks, tid);
    if (G_LIKELY(thread && thread->process->pid == pid))
        return thread;
    Process *process = find_process(tasks, pid);
    if (!process) {
        g_autofree char *program = read_name(pid, pid);
        process = process_begin(tasks, pid, NULL, program, time);
    }
    g_autofree char *name = read_name(pid, tid);
    return thread_begin(tasks, process, tid, name, state, time);
}

void tasks_fork(Tasks *tasks, Thread *parent, pid_t pid, pid_t tid, int64_t time)
{
    Process *process = parent->process;
    if (pid != process->pid) {
        Process *unmourned = find_process(tasks, pid); /* its exit was lost */
        if (unmourned) {
            end_threads(tasks, unmourned, time);
            process_end(tasks, unmourned);
        }
        process = process_begin(tasks, pid, process, parent->name, time);
    }
    thread_begin(tasks, process, tid, parent->name, ROLE_RUNNABLE, time);
}

Thread *tasks_exec(Tasks *tasks, pid_t pid, const char *name, int64_t time)
{
    Process *process = find_process(tasks, pid);
    if (process) {
        /* Any thread may have called exec, and it now has the leader's tid. */
        end_threads(tasks, process, time);
        process_end_program(tasks, process);
        space_init(&process->space, NULL);
        process_begin_program(tasks, process, process->id, name, time);
    } else {
        process = process_begin(tasks, pid, NULL, name, time);
    }
    process->started = tasks->started + time;
    process->stale = false;
    process->in_exec = true;
    return thread_begin(tasks, process, pid, name, ROLE_RUNNING, time);
}

void tasks_rename(Tasks *tasks, Thread *thread, const char *name)
{
    g_strlcpy(thread->name, name, sizeof thread->name);
    writer_replace(tasks->books->writer, TABLE_THREAD, thread->ledger.thread, &thread->row);
}

void tasks_map(Tasks *tasks, Process *process, const MappedCode *code)
{
    Mapping mapping =
        mapped_code_is_anonymous(code) ? (Mapping){0} : loader_load(tasks->loader, code);
    if (!mapping.module) {
        if (!process->jit)
            process->jit = jit_new(tasks->books->catalog, process->pid, process->started);
        mapping = (Mapping){code->start, code->end, 0, jit_module(process->jit)};
    }
    space_map(&process->space, mapping);
}

void tasks_set_parent(Tasks *tasks, Process *process, pid_t parent)
{
    /* Before Linux 5.8 an exit record names the process itself. */
    if (parent <= 0 || parent == process->pid || parent == process->parent)
        return;
    const Process *adopter = find_process(tasks, parent);
    process->parent = parent;
    process->parent_family = adopter ? adopter->family : 0;
}

void tasks_doubt(Tasks *tasks)
{
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, tasks->processes);
    for (void *process; g_hash_table_iter_next(&iter, NULL, &process);)
        ((Process *)process)->stale = true;
}

static void map_existing(const MappedCode *code, void *tasks)
{
    if (strcmp(code->path, "[vsyscall]") != 0)
        tasks_map(tasks, find_process(tasks, code->pid), code);
}

const Space *tasks_space(Tasks *tasks, Process *process)
{
    if (G_UNLIKELY(process->stale))
        mapped_code_foreach(process->pid, map_existing, tasks);
    process->stale = false;
    return &process->space;
}

void tasks_survey(Tasks *tasks, int64_t time)
{
    if (time < tasks->next_survey)
        return;
    Process *first = NULL;
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, tasks->processes);
    for (Process *process; g_hash_table_iter_next(&iter, NULL, (void **)&process);)
        if (!process->stale && (!first || process->survey.due < first->survey.due))
            first = process;
    tasks->next_survey = first && first->survey.due <= time
                             ? survey_read(&first->survey, first->pid, &first->space, time)
                             : time + SURVEY_PAUSE_NS;
}

void tasks_settle(Tasks *tasks, int64_t time)
{
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, tasks->processes);
    for (Process *process; g_hash_table_iter_next(&iter, NULL, (void **)&process);) {
        for (GList *link = process->threads.head; link; link = link->next)
            ledger_settle(&((Thread *)link->data)->ledger, time);
        if (process->jit)
            jit_name_frames(process->jit);
    }
}

void tasks_follow(Tasks *tasks, pid_t pid)
{
    tasks->followed = pid;
}

CpuTimes tasks_finish(Tasks *tasks, int64_t time)
{
    tasks->finishing = true;
    g_autoptr(GList) threads = g_hash_table_get_values(tasks->threads);
    for (GList *link = threads; link; link = link->next)
        tasks_end(tasks, link->data, time);
    return tasks->times;
}
