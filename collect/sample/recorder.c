#include "collect/sample/recorder.h"

#include "collect/recana.h"
#include "collect/sample/blocked.h"
#include "collect/system.h"
#include "format/object/kallsyms.h"

#define MARK_PREFIX "/memfd:" RECANA_MARK_PREFIX

static void add_counter(Recorder *recorder, Id event, const Thread *thread, uint64_t value)
{
    uint64_t ran = (uint64_t)thread->ledger.cpu_time;
    CounterRow row = {.event = event,
                      .thread = thread->ledger.thread,
                      .value = value,
                      .enabled = ran,
                      .running = ran,
                      .source = "perf"};
    writer_add(recorder->setup.writer, TABLE_COUNTER, &row);
}

static void write_thread_counters(const Thread *thread, void *data)
{
    Recorder *recorder = data;
    recorder->counts.threads++;
    recorder->counts.switches += thread->ledger.switches;
    add_counter(recorder, recorder->books.events[ROLE_RUNNING], thread,
                (uint64_t)thread->ledger.cpu_time);
    add_counter(recorder, recorder->switch_counter, thread, thread->ledger.switches);
}

static Id add_event_row(Writer *writer, const char *name, EventRole role, int64_t period)
{
    return writer_add(writer, TABLE_EVENT, &(EventRow){name, role, (uint64_t)period, 1});
}

Recorder *recorder_new(const RecorderSetup *setup)
{
    Writer *writer = setup->writer;
    Catalog *catalog = catalog_new(writer, setup->memory);
    Recorder *recorder = g_new(Recorder, 1);
    *recorder = (Recorder){
        .setup = *setup,
        .books = {.writer = writer,
                  .catalog = catalog,
                  .period = setup->period,
                  .kernel_visible = setup->layout.kernel_chain},
        .unwinder = unwinder_new(catalog),
        .kernel = catalog_add_module(catalog, OBJECT_KERNEL, "[kernel]", NULL),
        .kallsyms = kallsyms_new(KALLSYMS_PATH),
        .events = g_array_new(false, false, sizeof(SampledEvent)),
        .running = g_array_new(false, true, sizeof(pid_t)),
        .blocked = g_array_new(false, false, sizeof(pid_t)),
        .scratch = g_byte_array_new(),
    };
    recorder->tasks = tasks_new(&recorder->books, setup->started, write_thread_counters, recorder);
    recorder->deep = deep_stacks_new(recorder->unwinder);
    Id *events = recorder->books.events;
    events[ROLE_RUNNING] = add_event_row(writer, "cpu", ROLE_RUNNING, setup->period);
    events[ROLE_RUNNABLE] = add_event_row(writer, "runnable", ROLE_RUNNABLE, 0);
    events[ROLE_BLOCKED] = add_event_row(writer, "blocked", ROLE_BLOCKED, 0);
    events[ROLE_LOCK] = add_event_row(writer, "lock", ROLE_LOCK, 0);
    recorder->switch_counter = add_event_row(writer, "context-switches", ROLE_COUNT, 0);
    return recorder;
}

void recorder_free(Recorder *recorder)
{
    tasks_free(recorder->tasks);
    deep_stacks_free(recorder->deep);
    unwinder_free(recorder->unwinder);
    kallsyms_free(recorder->kallsyms);
    books_clear(&recorder->books);
    catalog_free(recorder->books.catalog);
    id_map_clear(&recorder->channels);
    g_array_unref(recorder->events);
    g_array_unref(recorder->running);
    g_array_unref(recorder->blocked);
    g_byte_array_unref(recorder->scratch);
    g_free(recorder);
}

Channel recorder_add_event(Recorder *recorder, const char *name, EventRole role, uint64_t period)
{
    SampledEvent event = {.row = {name, role, period, 1}};
    event.id = writer_add(recorder->setup.writer, TABLE_EVENT, &event.row);
    return CHANNEL_EVENTS + g_array_append_val(recorder->events, event)->len - 1;
}

void recorder_connect(Recorder *recorder, uint64_t event, Channel channel)
{
    *id_map_slot(&recorder->channels, event) = channel + 1;
}

static Channel channel_of(const Recorder *recorder, const Record *record)
{
    Id found = id_map_find(&recorder->channels, record->event);
    return found ? found - 1 : CHANNEL_TASKS;
}

static void note_if_blocked(Recorder *recorder, Thread *thread)
{
    if (!thread->listed && ledger_wants_look(&thread->ledger)) {
        g_array_append_val(recorder->blocked, thread->tid);
        thread->listed = true;
    }
}

void recorder_adopt(Recorder *recorder, pid_t pid, pid_t tid, int64_t now)
{
    Thread *thread =
        tasks_get(recorder->tasks, pid, tid, ROLE_BLOCKED, now - recorder->setup.epoch);
    thread->ledger.wait_counted = true;
    note_if_blocked(recorder, thread);
}

/* NULL for an idle CPU. A task that has been reaped while it still runs has no ids. */
static Thread *thread_of(Recorder *recorder, const Record *record, EventRole state)
{
    if (recorder->setup.whole_machine) {
        if (recorder->running->len <= (guint)record->cpu)
            g_array_set_size(recorder->running, (guint)record->cpu + 1);
        pid_t *running = &g_array_index(recorder->running, pid_t, record->cpu);
        if (record->tid < 0 || record->pid < 0)
            return tasks_find(recorder->tasks, *running);
        *running = record->tid;
    }
    return record->tid > 0 && record->pid > 0
               ? tasks_get(recorder->tasks, record->pid, record->tid, state, record->time)
               : NULL;
}

/* Returns 0 if the sample has no user part: the thread is the kernel's, or is changing programs. */
static Id user_stack(Recorder *recorder, Thread *thread, int64_t time, const SampleBody *body,
                     bool *complete)
{
    Catalog *catalog = recorder->books.catalog;
    Process *process = thread->process;
    *complete = true;
    if (!body->registers)
        return 0;
    const Space *space = tasks_space(recorder->tasks, process);
    /* The rules of a 32-bit program number its registers in another way. */
    Cursor cursor =
        cursor_from_sample(body->registers, body->stack, body->is_32_bit ? 0 : body->stack_size);
    Walk walk = unwinder_walk(recorder->unwinder, space, cursor);
    if (process->in_exec && body->kernel_count && !walk.complete)
        return 0;
    process->in_exec = false;
    if (!walk.complete && walk.cut == FRAME_CUT_COPY && !body->is_32_bit)
        walk = deep_stacks_walk(recorder->deep, thread->tid, recorder->setup.epoch + time, space,
                                cursor);
    *complete = walk.complete;
    return catalog_stack_of(catalog, 0, walk.frames, walk.count);
}

static Id add_kernel_frames(Recorder *recorder, Id stack, const SampleBody *body)
{
    Catalog *catalog = recorder->books.catalog;
    for (size_t i = body->kernel_count; i-- > 0;)
        stack = catalog_stack(catalog, stack,
                              catalog_frame(catalog, recorder->kernel,
                                            i ? FRAME_RETURN : FRAME_EXACT, body->kernel[i]));
    return stack ? stack : books_named_stack(&recorder->books, 0, FRAME_KERNEL);
}

static void on_sample(Recorder *recorder, const Record *record)
{
    Thread *thread = thread_of(recorder, record, ROLE_BLOCKED);
    Channel channel = channel_of(recorder, record);
    if (!thread || channel == CHANNEL_TASKS)
        return;
    SampleBody body = record_sample(record, recorder->setup.layout);
    bool complete;
    Id user = user_stack(recorder, thread, record->time, &body, &complete);
    Id stack = add_kernel_frames(recorder, user, &body);
    if (channel == CHANNEL_CLOCK) {
        ledger_sample(&thread->ledger, record->time, record->cpu, user, stack);
        recorder->counts.samples++;
        recorder->counts.complete += complete;
        return;
    }
    SampledEvent *event = &g_array_index(recorder->events, SampledEvent, channel - CHANNEL_EVENTS);
    SampleRow row = {record->time,
                     (int64_t)event->row.period,
                     thread->ledger.thread,
                     event->id,
                     stack,
                     (uint16_t)record->cpu,
                     1};
    writer_add(recorder->setup.writer, TABLE_SAMPLE, &row);
    event->sampled += event->row.period;
}

static void on_switch(Recorder *recorder, const Record *record)
{
    bool out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    bool preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    Thread *thread = out || record->tid > 0 ? thread_of(recorder, record, ROLE_BLOCKED) : NULL;
    if (!thread)
        return;
    if (!out) {
        ledger_switch_in(&thread->ledger, record->time, record->cpu);
    } else if (thread->exiting && (!preempted || record->tid < 0)) {
        tasks_end(recorder->tasks, thread, record->time);
    } else {
        ledger_switch_out(&thread->ledger, record->time, record->cpu, preempted);
        note_if_blocked(recorder, thread);
    }
}

static void on_mark(Recorder *recorder, Thread *thread, const char *text, int64_t time)
{
    const char *end = g_strrstr(text, " (deleted)");
    g_autofree char *label = g_strndup(text, end ? (size_t)(end - text) : strlen(text));
    ledger_settle(&thread->ledger, time);
    writer_add(recorder->setup.writer, TABLE_MARK, &(MarkRow){time, thread->ledger.thread, label});
}

static void on_mmap(Recorder *recorder, const Record *record)
{
    const MmapBody *body = record->body;
    Thread *thread = thread_of(recorder, record, ROLE_RUNNING);
    if (!thread)
        return;
    if (g_str_has_prefix(body->path, MARK_PREFIX)) {
        on_mark(recorder, thread, body->path + strlen(MARK_PREFIX), record->time);
        return;
    }
    char build_id[2 * sizeof body->build_id + 1] = "";
    bool has_build_id = record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID;
    for (size_t i = 0; has_build_id && i < MIN(body->build_id_size, sizeof body->build_id); i++)
        g_snprintf(build_id + 2 * i, 3, "%02x", body->build_id[i]);
    MappedCode code = {record->pid,   thread->process->parent,
                       body->address, body->address + body->size,
                       body->offset,  body->path,
                       build_id,      body->inode};
    tasks_map(recorder->tasks, thread->process, &code);
}

static void on_comm(Recorder *recorder, const Record *record)
{
    const CommBody *body = record->body;
    Thread *thread = tasks_find(recorder->tasks, (pid_t)body->tid);
    if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
        tasks_exec(recorder->tasks, (pid_t)body->pid, body->name, record->time)->ledger.cpu =
            record->cpu;
    else if (thread)
        tasks_rename(recorder->tasks, thread, body->name);
}

static void on_fork(Recorder *recorder, const Record *record)
{
    const TaskBody *body = record->body;
    Thread *parent = thread_of(recorder, record, ROLE_RUNNING);
    if (parent && body->tid > 0)
        tasks_fork(recorder->tasks, parent, (pid_t)body->pid, (pid_t)body->tid, record->time);
}

static void on_exit_record(Recorder *recorder, const Record *record)
{
    const TaskBody *body = record->body;
    Thread *thread = tasks_find(recorder->tasks, (pid_t)body->tid);
    if (!thread)
        return;
    /* A task's own events end here, but those of its CPU see it through to its last switch. */
    thread->exiting = true;
    if (!recorder->setup.whole_machine)
        tasks_end(recorder->tasks, thread, record->time);
}

static void on_loss(Recorder *recorder, const Record *record, LossKind kind, uint64_t count)
{
    recorder->counts.lost[kind] += count;
    recorder->unreported_loss &= kind != LOSS_SAMPLES;
    writer_add(recorder->setup.writer, TABLE_LOSS,
               &(LossRow){record->time, kind, (uint32_t)record->cpu, count});
    if (kind == LOSS_RECORDS)
        tasks_doubt(recorder->tasks);
    else if (kind == LOSS_SAMPLES || channel_of(recorder, record) == CHANNEL_CLOCK)
        recorder->books.last_loss = MAX(recorder->books.last_loss, record->time);
}

static void on_ring_full(Recorder *recorder, const Record *record)
{
    int64_t until = *(const int64_t *)record->body - recorder->setup.epoch;
    recorder->books.last_loss = MAX(recorder->books.last_loss, until);
    recorder->unreported_loss = true;
}

void recorder_handle(const Record *stamped, void *data)
{
    Recorder *recorder = data;
    Record record = *stamped;
    record.time -= recorder->setup.epoch;
    switch (record.type) {
    case PERF_RECORD_SAMPLE:
        on_sample(recorder, &record);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        on_switch(recorder, &record);
        break;
    case PERF_RECORD_MMAP2:
        on_mmap(recorder, &record);
        break;
    case PERF_RECORD_COMM:
        on_comm(recorder, &record);
        break;
    case PERF_RECORD_FORK:
        on_fork(recorder, &record);
        break;
    case PERF_RECORD_EXIT:
        on_exit_record(recorder, &record);
        break;
    case RECORD_RING_FULL:
        on_ring_full(recorder, &record);
        break;
    case PERF_RECORD_UNTHROTTLE:
        on_loss(recorder, &record, LOSS_THROTTLED, 1);
        break;
    case PERF_RECORD_LOST:
        on_loss(recorder, &record,
                channel_of(recorder, &record) == CHANNEL_TASKS ? LOSS_RECORDS : LOSS_SAMPLES,
                ((const LostBody *)record.body)->count);
        break;
    default:
        break;
    }
}

bool recorder_has_blocked(const Recorder *recorder)
{
    return recorder->blocked->len > 0;
}

static void look_at(Recorder *recorder, Thread *thread, int64_t interval)
{
    BlockedThread blocked;
    if (!blocked_thread_read(&blocked, thread->process->pid, thread->tid, recorder->unwinder,
                             tasks_space(recorder->tasks, thread->process), recorder->scratch))
        return;
    Look look = {.role = blocked.role,
                 .finished = blocked.copied - recorder->setup.epoch,
                 .interval = interval};
    look.stack =
        catalog_stack_of(recorder->books.catalog, 0, blocked.walk.frames, blocked.walk.count);
    ledger_look(&thread->ledger, look);
}

void recorder_look(Recorder *recorder, int64_t now)
{
    now -= recorder->setup.epoch;
    for (guint i = 0; i < recorder->blocked->len; i++) {
        Thread *thread = tasks_find(recorder->tasks, g_array_index(recorder->blocked, pid_t, i));
        if (!thread)
            continue;
        thread->listed = false;
        if (ledger_wants_look(&thread->ledger))
            look_at(recorder, thread, now - recorder->last_looks);
    }
    g_array_set_size(recorder->blocked, 0);
    recorder->last_looks = now;
}

static bool find_kernel_function(void *kallsyms, uint64_t address, Symbol *function)
{
    return kallsyms_function_at(kallsyms, address, function);
}

static void name_kernel_frames(Recorder *recorder)
{
    catalog_name_frames(recorder->books.catalog, recorder->kernel, find_kernel_function,
                        recorder->kallsyms);
    g_array_set_size(recorder->kernel->unnamed, 0);
}

void recorder_settle(Recorder *recorder, int64_t now)
{
    tasks_settle(recorder->tasks, now - recorder->setup.epoch);
    name_kernel_frames(recorder);
}

CpuTimes recorder_finish(Recorder *recorder, int64_t now)
{
    CpuTimes times = tasks_finish(recorder->tasks, now - recorder->setup.epoch);
    name_kernel_frames(recorder);
    /* The kernel never tells of a loss that no record follows, so the missing ticks must. */
    uint64_t missing = (uint64_t)(recorder->books.lost_time / recorder->setup.period);
    if (recorder->unreported_loss && missing > recorder->counts.lost[LOSS_SAMPLES])
        on_loss(recorder, &(Record){.time = recorder->books.last_loss}, LOSS_SAMPLES,
                missing - recorder->counts.lost[LOSS_SAMPLES]);
    return times;
}
