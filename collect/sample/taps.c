#include "collect/sample/taps.h"

#include "collect/event.h"

#include <errno.h>
#include <sys/ioctl.h>

enum {
    STACK_MAX = 65528, /* a record's size has 16 bits */
    STACK_MIN = 16 << 10,
    RING_MIN = 128 << 10,
    RING_MAX = 32 << 20,
    RINGS_TOTAL_MAX = 512 << 20,
    RINGS_TOTAL_MAX_PER_RANK = 64 << 20, /* a node may have a recorder for each of its CPUs */
    RING_HOLDS_NS = 48 * NS_PER_MS,
};

/* Sampled beside the clock wherever they exist, sparsely enough to cost next to nothing. */
static const char *const DEFAULT_EVENTS[] = {"page-faults/period=503/", "cycles/period=30000001/",
                                             "instructions/period=50000017/"};

typedef struct {
    int fd;
    Channel channel;
} Tap;

struct Taps {
    Session *session;
    Recorder *recorder;
    GPtrArray *own;    /* the events that the user did not name */
    GPtrArray *events; /* by channel; not owned */
    GArray *cpus;
    int (*rings)[2]; /* for each of them, the two descriptors that own a ring, or -1 */
    GArray *taps;
    Stream *stream;
    size_t ring_bytes;
    bool deferring; /* the user's events wait for taps_open_deferred */
};

SampleLayout taps_layout(void)
{
    return (SampleLayout){event_kernel_is_visible(), ARCH.sample_count};
}

static void close_taps(Taps *taps)
{
    g_clear_pointer(&taps->stream, stream_free);
    for (guint i = 0; i < taps->taps->len; i++)
        close(g_array_index(taps->taps, Tap, i).fd);
    g_array_set_size(taps->taps, 0);
}

void taps_free(Taps *taps)
{
    close_taps(taps);
    g_array_unref(taps->taps);
    g_array_unref(taps->cpus);
    g_free(taps->rings);
    g_ptr_array_unref(taps->events);
    g_ptr_array_unref(taps->own);
    g_free(taps);
}

static uint64_t period_of(const Event *event)
{
    return event->attr.sample_period ? event->attr.sample_period : event->default_period;
}

static void add_sampled(Taps *taps, Event *event)
{
    recorder_add_event(taps->recorder, event->name, event->role, period_of(event));
    g_ptr_array_add(taps->events, event);
}

static bool is_named(const GPtrArray *events, const char *name)
{
    for (guint i = 0; i < events->len; i++) {
        if (strcmp(((const Event *)events->pdata[i])->name, name) == 0)
            return true;
    }
    return false;
}

static bool choose_events(Taps *taps, GError **error)
{
    const Options *options = taps->session->options;
    if (!event_list_parse(taps->own, options->all ? "cpu-clock,dummy" : "task-clock,dummy", error))
        return false;
    g_ptr_array_extend(taps->events, taps->own, NULL, NULL);
    for (guint i = 0; i < options->events->len; i++) {
        if (!((Event *)options->events->pdata[i])->bpf)
            add_sampled(taps, options->events->pdata[i]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(DEFAULT_EVENTS); i++) {
        if (!event_list_parse(taps->own, DEFAULT_EVENTS[i], NULL))
            continue;
        Event *event = taps->own->pdata[taps->own->len - 1];
        event->name[strcspn(event->name, "/")] = '\0';
        if (!is_named(options->events, event->name) && event_try(event, NULL))
            add_sampled(taps, event);
    }
    return true;
}

static size_t stack_bytes(const Taps *taps)
{
    enum {
        SAMPLES_PER_RING = 16
    };
    size_t asked = (size_t)taps->session->options->stack_bytes & ~(size_t)7;
    size_t bytes = asked ? asked : MAX(taps->ring_bytes / SAMPLES_PER_RING, STACK_MIN);
    return MIN(bytes, STACK_MAX);
}

static size_t ring_bytes(const Taps *taps, Channel channel)
{
    return channel == CHANNEL_TASKS ? MAX(taps->ring_bytes / 16, (size_t)getpagesize() * 8)
                                    : taps->ring_bytes;
}

static bool is_deferred(const Taps *taps, Channel channel)
{
    return taps->deferring &&
           g_ptr_array_find(taps->session->options->events, taps->events->pdata[channel], NULL);
}

static struct perf_event_attr attr_of(const Taps *taps, Channel channel)
{
    const Event *event = taps->events->pdata[channel];
    struct perf_event_attr attr = event->attr;
    target_aim(taps->session->target, &attr);
    if (is_deferred(taps, channel))
        attr.disabled = attr.enable_on_exec = false;
    stream_configure(&attr, ring_bytes(taps, channel));
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    if (channel == CHANNEL_TASKS) {
        attr.context_switch = attr.task = attr.comm = attr.comm_exec = true;
        attr.mmap = attr.mmap2 = attr.build_id = true;
        return attr;
    }
    attr.sample_period =
        channel == CHANNEL_CLOCK ? (uint64_t)taps->recorder->setup.period : period_of(event);
    attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr.sample_type |= taps->recorder->setup.layout.kernel_chain ? PERF_SAMPLE_CALLCHAIN : 0;
    attr.exclude_callchain_user = true;
    attr.exclude_idle = channel == CHANNEL_CLOCK;
    attr.sample_regs_user = ARCH.sample_mask;
    attr.sample_stack_user = (uint32_t)stack_bytes(taps);
    return attr;
}

typedef enum {
    OPENED,
    REFUSED,
    NO_MEMORY, /* smaller rings may do */
} Outcome;

static Outcome open_on(Taps *taps, pid_t task, guint cpu_index, bool deferred, GError **error)
{
    int leader = -1, cpu = g_array_index(taps->cpus, int, cpu_index),
        *rings = taps->rings[cpu_index];
    for (Channel channel = 0; channel < taps->events->len; channel++) {
        if (is_deferred(taps, channel) != deferred)
            continue;
        const Event *event = taps->events->pdata[channel];
        struct perf_event_attr attr = attr_of(taps, channel);
        g_autoptr(GError) refusal = NULL;
        Tap tap = {
            event_open(event, &attr, task, cpu, event->follows_leader ? leader : -1, &refusal),
            channel};
        if (tap.fd < 0 && errno == ESRCH) /* a thread of -p has exited */
            return OPENED;
        if (tap.fd < 0) {
            g_propagate_error(error, g_steal_pointer(&refusal));
            return REFUSED;
        }
        g_array_append_val(taps->taps, tap);
        leader = event->follows_leader ? leader : tap.fd;
        uint64_t id = 0;
        ioctl(tap.fd, PERF_EVENT_IOC_ID, &id);
        recorder_connect(taps->recorder, id, channel);

        int *ring = &rings[channel == CHANNEL_TASKS];
        SampleLayout layout =
            channel == CHANNEL_TASKS ? (SampleLayout){0} : taps->recorder->setup.layout;
        if (*ring < 0 && !stream_map(taps->stream, *ring = tap.fd, cpu, ring_bytes(taps, channel),
                                     layout, error))
            return NO_MEMORY;
        if (*ring != tap.fd && ioctl(tap.fd, PERF_EVENT_IOC_SET_OUTPUT, *ring) != 0) {
            g_set_error(error, RECANA_ERROR, RECANA_ERROR_FAILED,
                        "cannot sample %s beside the clock: %s; count it with --count", event->name,
                        g_strerror(errno));
            return REFUSED;
        }
    }
    return OPENED;
}

static Outcome open_all(Taps *taps, const GArray *tasks, GError **error)
{
    close_taps(taps);
    taps->stream = stream_new();
    Outcome outcome = OPENED;
    for (guint i = 0; outcome == OPENED && i < taps->cpus->len; i++) {
        taps->rings[i][0] = taps->rings[i][1] = -1;
        for (guint j = 0; outcome == OPENED && j < tasks->len; j++)
            outcome = open_on(taps, g_array_index(tasks, pid_t, j), i, false, error);
    }
    return outcome;
}

static size_t wanted_ring_bytes(const Taps *taps)
{
    size_t samples = (size_t)(RING_HOLDS_NS / taps->recorder->setup.period) + 1;
    /* Nothing says how often the user's own events fire. */
    size_t bytes = taps->session->options->events->len
                       ? RING_MAX
                       : CLAMP(samples * STACK_MAX, 4 << 20, RING_MAX);
    bytes = (size_t)1 << g_bit_storage(bytes - 1);
    size_t total = taps->session->run.rank < 0 ? RINGS_TOTAL_MAX : RINGS_TOTAL_MAX_PER_RANK;
    while (bytes * taps->cpus->len > total && bytes > RING_MIN)
        bytes /= 2;
    return bytes;
}

static bool open_until_settled(Taps *taps, GError **error)
{
    taps->ring_bytes = wanted_ring_bytes(taps);
    for (int tries = 1;;) {
        g_autoptr(GArray) tasks = target_tasks(taps->session->target);
        Outcome outcome = open_all(taps, tasks, error);
        if (outcome == NO_MEMORY && taps->ring_bytes > RING_MIN) {
            g_clear_error(error);
            taps->ring_bytes /= 2;
        } else if (outcome != OPENED || tries++ == TARGET_ATTACH_TRIES ||
                   !target_has_new_tasks(taps->session->target, tasks)) {
            return outcome == OPENED;
        }
    }
}

Taps *taps_open(Session *session, Recorder *recorder, GError **error)
{
    g_autoptr(Taps) taps = g_new(Taps, 1);
    *taps = (Taps){.session = session,
                   .recorder = recorder,
                   .own = event_list_new(),
                   .events = g_ptr_array_new(),
                   .cpus = system_cpus(),
                   .taps = g_array_new(false, false, sizeof(Tap))};
    const Options *options = session->options;
    taps->rings = g_malloc_n(taps->cpus->len, sizeof *taps->rings);
    taps->deferring =
        options->command && !options->all && event_list_needs_program(options->events);
    if (!taps->deferring && !event_list_locate(options->events, options->pid, error))
        return NULL;
    if (!choose_events(taps, error) || !open_until_settled(taps, error))
        return NULL;
    stream_start(taps->stream);
    return g_steal_pointer(&taps);
}

bool taps_are_deferring(const Taps *taps)
{
    return taps->deferring;
}

bool taps_open_deferred(Taps *taps, pid_t pid, GError **error)
{
    bool opened = event_list_locate(taps->session->options->events, pid, error);
    for (guint i = 0; opened && i < taps->cpus->len; i++)
        opened = open_on(taps, pid, i, true, error) == OPENED;
    return opened;
}

void taps_enable(Taps *taps, bool enable)
{
    for (guint i = 0; i < taps->taps->len; i++)
        ioctl(g_array_index(taps->taps, Tap, i).fd,
              enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

Stream *taps_stream(Taps *taps)
{
    return taps->stream;
}

int64_t taps_capacity(const Taps *taps)
{
    return (int64_t)(taps->ring_bytes / stack_bytes(taps)) * taps->recorder->setup.period;
}

bool taps_can_wait(const Taps *taps, Channel channel)
{
    return event_can_wait(taps->events->pdata[channel]);
}

TapCount taps_count(const Taps *taps, Channel channel)
{
    TapCount sum = {0}, count;
    for (guint i = 0; i < taps->taps->len; i++) {
        const Tap *tap = &g_array_index(taps->taps, Tap, i);
        if (tap->channel == channel && read(tap->fd, &count, sizeof count) == sizeof count)
            sum = (TapCount){sum.value + count.value, sum.enabled + count.enabled,
                             sum.running + count.running};
    }
    return sum;
}
