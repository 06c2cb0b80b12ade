#include "collect/sample/recorder.h"

#include "collect/recana.h"
#include "collect/system.h"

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
        .events = g_array_new(false, false, sizeof(SampledEvent)),
        .running = g_array_new(false, true, sizeof(pid_t)),
    };
    recorder->tasks = tasks_new(&recorder->books, setup->started, write_thread_counters, recorder);
    recorder->stacker = stacker_new(&recorder->books, recorder->tasks, recorder->unwinder);
    recorder->lookout = lookout_new(recorder->tasks, catalog, recorder->unwinder, setup->epoch);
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
    stacker_free(recorder->stacker);
    lookout_free(recorder->lookout);
    unwinder_free(recorder->unwinder);
    books_clear(&recorder->books);
    catalog_free(recorder->books.catalog);
    id_map_clear(&recorder->channels);
    g_array_unref(recorder->events);
    g_array_unref(recorder->running);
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

void recorder_adopt(Recorder *recorder, pid_t pid, pid_t tid, int64_t now)
{
    Thread *thread =
        tasks_get(recorder->tasks, pid, tid, ROLE_BLOCKED, now - recorder->setup.epoch);
    ledger_adopt(&thread->ledger);
    lookout_add(recorder->lookout, thread);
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

static void on_sample(Recorder *recorder, const Record *record)
{
    Thread *thread = thread_of(recorder, record, ROLE_BLOCKED);
    Channel channel = channel_of(recorder, record);
    if (!thread || channel == CHANNEL_TASKS)
        return;
    SampleBody body = record_sample(record, recorder->setup.layout);
    SampleStacks stacks =
        stacker_stack(recorder->stacker, thread, recorder->setup.epoch + record->time, &body);
    if (channel == CHANNEL_CLOCK) {
        ledger_sample(&thread->ledger, record->time, record->cpu, stacks.user, stacks.whole);
        recorder->counts.samples++;
        recorder->counts.complete += stacks.complete;
        return;
    }
    SampledEvent *event = &g_array_index(recorder->events, SampledEvent, channel - CHANNEL_EVENTS);
    SampleRow row = {record->time,
                     (int64_t)event->row.period,
                     thread->ledger.thread,
                     event->id,
                     stacks.whole,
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
        lookout_see_arrival(thread, record->time);
        ledger_switch_in(&thread->ledger, record->time, record->cpu);
    } else if (thread->exiting && (!preempted || record->tid < 0)) {
        tasks_end(recorder->tasks, thread, record->time);
    } else {
        ledger_switch_out(&thread->ledger, record->time, record->cpu, preempted);
        lookout_add(recorder->lookout, thread);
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
    tasks_set_parent(recorder->tasks, thread->process, (pid_t)body->ppid);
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

void recorder_settle(Recorder *recorder, int64_t now)
{
    tasks_settle(recorder->tasks, now - recorder->setup.epoch);
    stacker_name_kernel_frames(recorder->stacker);
}

CpuTimes recorder_finish(Recorder *recorder, int64_t now)
{
    CpuTimes times = tasks_finish(recorder->tasks, now - recorder->setup.epoch);
    stacker_name_kernel_frames(recorder->stacker);
    /* The kernel never tells of a loss that no record follows, so the missing ticks must. */
    uint64_t missing = (uint64_t)(recorder->books.lost_time / recorder->setup.period);
    if (recorder->unreported_loss && missing > recorder->counts.lost[LOSS_SAMPLES])
        on_loss(recorder, &(Record){.time = recorder->books.last_loss}, LOSS_SAMPLES,
                missing - recorder->counts.lost[LOSS_SAMPLES]);
    return times;
}
