#include "collect/probe/group.h"

#include "collect/event.h"
#include "collect/system.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum {
    MB = 1024 * 1024,
    LARGEST_RING = 4 * MB,
    LATE_RING = MB / 2,
    SMALLEST_USEFUL_RING = MB / 8,
    ALLOWANCE_PER_CPU = MB / 2, /* that perf events get on top of the limit */
    ALL_RINGS = 512 * MB,
    RING_SHARE = 8, /* a new ring takes at most this fraction of what is left */
    HIT_WORDS = 9,  /* of a record, besides a word for each member of the group */
    /* Uprobes are slow to close, so a program of many threads soon gets breakpoints, which are
     * slower to hit. */
    CHEAP_UPROBES = 32,
};

struct Group {
    Supplies *supplies;
    pid_t tid;
    int leader;
    GArray *counters; /* descriptors */
    size_t members;
    struct perf_event_mmap_page *page;
    size_t mapped; /* its share of the supplies */
    Ring *ring;
    bool overflowed; /* records may be lost that the kernel has not yet reported */
};

static void close_uprobe(void *fd, void *data G_GNUC_UNUSED)
{
    close(GPOINTER_TO_INT(fd));
}

void supplies_init(Supplies *supplies, GPtrArray *events)
{
    struct rlimit locked = {ALL_RINGS, ALL_RINGS};
    if (geteuid() != 0)
        getrlimit(RLIMIT_MEMLOCK, &locked);
    size_t allowance = (size_t)sysconf(_SC_NPROCESSORS_ONLN) * ALLOWANCE_PER_CPU;
    g_autofree char *type = system_read("/sys/bus/event_source/devices/uprobe/type");
    *supplies = (Supplies){.events = events,
                           .chunks = chunk_pool_new((size_t)2 * LARGEST_RING),
                           .closer = g_thread_pool_new(close_uprobe, NULL, 1, false, NULL),
                           .ring_bytes = MIN(locked.rlim_cur, ALL_RINGS) + allowance,
                           .uprobe_type = type ? (int)g_ascii_strtoll(type, NULL, 10) : 0};
}

void supplies_clear(Supplies *supplies)
{
    g_thread_pool_free(supplies->closer, false, true);
    chunk_pool_free(supplies->chunks);
}

static int open_member(Group *group, const char *name, struct perf_event_attr *attr, GError **error)
{
    attr->size = sizeof *attr;
    attr->exclude_kernel = attr->exclude_hv = true;
    int fd = event_open(&(Event){.name = (char *)name}, attr, group->tid, -1, group->leader, error);
    group->members += fd >= 0;
    return fd;
}

/* The leader counts nothing, so no counter has a special place and their order cannot matter. */
static bool open_leader(Group *group, GError **error)
{
    struct perf_event_attr leader = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = true,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
    };
    group->leader = open_member(group, "dummy", &leader, error);
    return group->leader >= 0;
}

static bool open_counters(Group *group, GError **error)
{
    GPtrArray *events = group->supplies->events;
    if (!event_list_locate(events, group->tid, error))
        return false;
    for (guint i = 0; i < events->len; i++) {
        const Event *event = events->pdata[i];
        struct perf_event_attr attr = event->attr;
        attr.sample_period = attr.freq = attr.precise_ip = attr.pinned = attr.disabled = 0;
        int fd = event_open(event, &attr, group->tid, -1, group->leader, error);
        if (fd < 0)
            return false;
        g_array_append_val(group->counters, fd);
        group->members++;
    }
    return true;
}

static bool prefers_breakpoints(const Supplies *supplies)
{
    return MACHINE_MIXES_PROBES && supplies->uprobes >= CHEAP_UPROBES;
}

/* Mapping the largest ring takes longer than a short process lives. Breakpoints do with less, as
 * they are slower to hit and have a brake. */
static bool map_ring(Group *group, bool counts, GError **error)
{
    Supplies *supplies = group->supplies;
    size_t page = (size_t)getpagesize();
    size_t largest = prefers_breakpoints(supplies) ? LATE_RING : LARGEST_RING;
    for (size_t size = counts ? largest : page; size >= page; size /= 2) {
        if (size > page &&
            (size < SMALLEST_USEFUL_RING || size > supplies->ring_bytes / RING_SHARE))
            continue;
        void *memory =
            mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, group->leader, 0);
        if (memory == MAP_FAILED)
            continue;
        group->page = memory;
        group->mapped = MIN(page + size, supplies->ring_bytes);
        supplies->ring_bytes -= group->mapped;
        group->ring = ring_new(group->page, (SampleLayout){0}, supplies->chunks);
        return true;
    }
    return error_fail(error, "no locked memory is left to probe thread %d; raise `ulimit -l`",
                      group->tid);
}

Group *group_new(Supplies *supplies, pid_t tid, bool counts, GError **error)
{
    Group *group = g_new(Group, 1);
    *group = (Group){.supplies = supplies,
                     .tid = tid,
                     .leader = -1,
                     .counters = g_array_new(false, false, sizeof(int))};
    if (!open_leader(group, error) || (counts && !open_counters(group, error)) ||
        !map_ring(group, counts, error)) {
        group_free(group);
        return NULL;
    }
    ioctl(group->leader, PERF_EVENT_IOC_ENABLE, 0);
    return group;
}

static bool was_multiplexed(const Group *group)
{
    struct {
        uint64_t value, enabled, running;
    } times;
    return read(group->leader, &times, sizeof times) > 0 && times.running < times.enabled;
}

void group_free(Group *group)
{
    if (group->ring) {
        group->supplies->multiplexed |= was_multiplexed(group);
        group->supplies->lost += group->overflowed;
        group->supplies->ring_bytes += group->mapped;
        ring_free(group->ring);
        munmap(group->page, group->page->data_offset + group->page->data_size);
    }
    for (guint i = 0; i < group->counters->len; i++)
        close(g_array_index(group->counters, int, i));
    g_array_unref(group->counters);
    if (group->leader >= 0)
        close(group->leader);
    g_free(group);
}

static size_t hit_size(const Group *group)
{
    return (HIT_WORDS + group->members) * sizeof(uint64_t);
}

size_t group_capacity(const Group *group)
{
    return group->page->data_size / hit_size(group);
}

void group_drain(Group *group)
{
    uint64_t tail = group->page->data_tail;
    ring_drain(group->ring);
    /* The kernel reports a loss only with its next record, and there may be none. */
    uint64_t used = __atomic_load_n(&group->page->data_head, __ATOMIC_ACQUIRE) - tail;
    group->overflowed |= used + hit_size(group) >= group->page->data_size;
}

/* A sample is the probe's id, the number of members, their values, and then the registers. */
static void parse_hit(const uint64_t *words, Hit *hit)
{
    const uint64_t *values = words + 2, *registers = values + words[1];
    hit->id = words[0];
    hit->values = values + 1;
    hit->here = machine_here(registers);
    hit->caller = machine_caller(registers);
}

bool group_next(Group *group, Hit *hit)
{
    hit->follows_gap = false;
    for (const struct perf_event_header *header; (header = ring_peek(group->ring));) {
        ring_skip(group->ring);
        if (header->type == PERF_RECORD_SAMPLE) {
            parse_hit((const uint64_t *)(header + 1), hit);
            return true;
        }
        if (header->type == PERF_RECORD_LOST) {
            group->supplies->lost += ((const LostBody *)(header + 1))->count;
            group->overflowed = false;
            hit->follows_gap = true;
        }
    }
    return false;
}

static int open_uprobe(Group *group, const Spot *spot, struct perf_event_attr attr)
{
    Supplies *supplies = group->supplies;
    uint64_t offset;
    if (!supplies->uprobe_type || !spot->image ||
        !object_file_offset(spot->image->object, spot->address - spot->bias, &offset))
        return -1;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", spot->image->fd);
    attr.type = (uint32_t)supplies->uprobe_type;
    attr.uprobe_path = (uintptr_t)path;
    attr.probe_offset = offset;
    int fd = open_member(group, "uprobe", &attr, NULL);
    if (fd < 0 && (errno == EACCES || errno == EPERM))
        supplies->uprobe_type = 0;
    supplies->uprobes += fd >= 0;
    return fd;
}

static int open_breakpoint(Group *group, const Spot *spot, struct perf_event_attr attr,
                           GError **error)
{
    attr.type = PERF_TYPE_BREAKPOINT;
    attr.bp_type = HW_BREAKPOINT_X;
    attr.bp_addr = spot->address;
    attr.bp_len = MACHINE_BREAKPOINT_LENGTH;
    int fd = open_member(group, "breakpoint", &attr, error);
    if (fd < 0 && errno == ENOSPC)
        (*error)->domain = TRAP_ERROR_NO_SLOT;
    return fd;
}

bool trap_open(Trap *trap, Group *group, const Spot *spot, uint64_t period, bool prefer_breakpoint,
               GError **error)
{
    struct perf_event_attr attr = {.sample_period = period,
                                   .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_READ,
                                   .read_format = PERF_FORMAT_GROUP};
    machine_ask(&attr);
    prefer_breakpoint |= period == 1 && prefers_breakpoints(group->supplies);
    prefer_breakpoint &= MACHINE_MIXES_PROBES;

    g_autoptr(GError) refusal = NULL;
    int breakpoint = prefer_breakpoint ? open_breakpoint(group, spot, attr, &refusal) : -1;
    int uprobe = breakpoint < 0 ? open_uprobe(group, spot, attr) : -1;
    if (uprobe < 0 && !prefer_breakpoint)
        breakpoint = open_breakpoint(group, spot, attr, &refusal);
    if (breakpoint < 0 && uprobe < 0) {
        g_propagate_error(error, g_steal_pointer(&refusal));
        return false;
    }
    *trap = (Trap){.group = group, .fd = MAX(breakpoint, uprobe), .is_uprobe = uprobe >= 0};
    ioctl(trap->fd, PERF_EVENT_IOC_SET_OUTPUT, group->leader);
    ioctl(trap->fd, PERF_EVENT_IOC_ID, &trap->id);
    return true;
}

bool trap_open_timer(Trap *trap, Group *group, uint64_t nanoseconds)
{
    /* In kernel mode its signal could interrupt a system call. */
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_TASK_CLOCK,
                                   .sample_period = nanoseconds,
                                   .exclude_kernel = true};
    int fd = event_open(&(Event){0}, &attr, group->tid, -1, -1, NULL);
    if (fd >= 0)
        *trap = (Trap){.group = group, .fd = fd};
    group->members += fd >= 0;
    return fd >= 0;
}

void trap_close(Trap *trap)
{
    if (!trap->group)
        return;
    if (trap->is_uprobe) {
        ioctl(trap->fd, PERF_EVENT_IOC_DISABLE, 0);
        g_thread_pool_push(trap->group->supplies->closer, GINT_TO_POINTER(trap->fd), NULL);
    } else {
        close(trap->fd);
    }
    trap->group->members--;
    *trap = (Trap){.id = trap->id};
}

/* SIGSTOP is the one signal that stops a traced thread whatever it has blocked. */
void trap_set_stopping(Trap *trap, bool stops)
{
    if (!trap->group || trap->stops == stops)
        return;
    trap->stops = stops;
    fcntl(trap->fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, trap->group->tid});
    fcntl(trap->fd, F_SETSIG, SIGSTOP);
    fcntl(trap->fd, F_SETFL, stops ? O_ASYNC : 0);
}
