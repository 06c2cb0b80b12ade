/* Divides counters that run on whole CPUs among threads. Whenever a CPU changes hands, what its
 * counters gained since the last time goes to the thread that had it. The counters are only read,
 * so any number of recorders can use the same ones. */
#include "collect/count/bpf/shared.h"

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

/* The kernel lends the helpers used here only to programs whose licence suits the GPL. */
char licence[] SEC("license") = "Dual MIT/GPL";

/* The fields that are used. The loader finds their real places in the running kernel's BTF. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct ns_common {
    unsigned int inum;
};
struct pid_namespace {
    struct ns_common ns;
};
struct upid {
    int nr;
    struct pid_namespace *ns;
};
struct pid {
    unsigned int level;
    struct upid numbers[1];
};
struct task_struct {
    struct task_struct *group_leader, *real_parent;
    struct pid *thread_pid;
    char comm[16];
};
#pragma clang attribute pop

enum {
    DEEPEST_NAMESPACE = 32,
};

typedef struct {
    __u32 owner; /* the slot of the thread that is running */
    Reading last[SUMMED_EVENTS];
} Cpu;

const volatile SumsSettings settings;
SumsState state;

/* For each event, a perf event array with its counter on every CPU. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
    __uint(max_entries, SUMMED_EVENTS);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} counters SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, Cpu);
} cpus SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, __u32);
} slots SEC(".maps");

/* Indexed by slot * settings.events + event. The loader sets its size. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __type(key, __u32);
    __type(value, Reading);
} sums SEC(".maps");

/* The task's id as rec sees it, or 0 if rec cannot see it. */
static int visible_id(struct task_struct *task)
{
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    unsigned int deepest = BPF_CORE_READ(pid, level);
    struct upid *number = pid->numbers;
    for (unsigned int level = 0; level <= deepest && level <= DEEPEST_NAMESPACE; level++) {
        if (BPF_CORE_READ(number, ns, ns.inum) == settings.pid_namespace)
            return BPF_CORE_READ(number, nr);
        number++;
    }
    return 0;
}

static int visible_process(struct task_struct *task)
{
    return visible_id(BPF_CORE_READ(task, group_leader));
}

static __u32 *known_slot(struct task_struct *task)
{
    return bpf_task_storage_get(&slots, task, 0, 0);
}

static Counted *counted_at(const __u32 *slot)
{
    __u64 index = slot ? *slot : SLOT_NONE;
    if (index < SLOT_FIRST)
        return 0;
    /* Older verifiers lose track of the bounds if the compiler merges the two tests. */
    __asm__ volatile("" : "+r"(index));
    return index < SLOTS ? &state.counted[index] : 0;
}

static __u32 adopt(struct task_struct *task, __s64 started)
{
    __u32 *slot = bpf_task_storage_get(&slots, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!slot) {
        __sync_fetch_and_add(&state.failures, 1);
        return SLOT_NONE;
    }
    *slot = SLOT_FIRST + __sync_fetch_and_add(&state.threads, 1);
    Counted *counted = counted_at(slot);
    if (!counted)
        return *slot = SLOT_OTHERS;
    counted->pid = visible_process(task);
    counted->tid = visible_id(task);
    counted->started = started;
    BPF_CORE_READ_STR_INTO(&counted->name, task, comm);
    return *slot;
}

static __u32 slot_of(struct task_struct *task)
{
    if (state.pid == 0)
        return SLOT_NONE;
    if (state.pid < 0)
        return SLOT_OTHERS;
    __u32 *slot = known_slot(task);
    if (slot)
        return *slot;
    return visible_process(task) == state.pid ? adopt(task, 0) : SLOT_NONE;
}

/* One of these programs may interrupt another. Then the later one has passed the gain on. */
static void pass_on(__u64 *sum, __u64 *last, __u64 before, __u64 now)
{
    if (__sync_val_compare_and_swap(last, before, now) == before)
        __sync_fetch_and_add(sum, now - before);
}

static Cpu *this_cpu(void)
{
    __u32 zero = 0;
    return bpf_map_lookup_elem(&cpus, &zero);
}

static int read_counter(void *counter, struct bpf_perf_event_value *now)
{
    if (!settings.untimed)
        return bpf_perf_event_read_value(counter, BPF_F_CURRENT_CPU, now, sizeof *now) == 0;
    now->counter = bpf_perf_event_read(counter, BPF_F_CURRENT_CPU);
    now->enabled = now->running = bpf_ktime_get_ns();
    return (__s64)now->counter >= 0;
}

/* Each event with a bit in `pending` is about to count one more, which is the departing thread's.
 */
static void hand_over(__u32 next, __u32 pending)
{
    Cpu *cpu = this_cpu();
    if (!cpu || (cpu->owner == SLOT_NONE && next == SLOT_NONE))
        return;
    __u32 previous = cpu->owner;
    for (__u32 event = 0; event < settings.events && event < SUMMED_EVENTS; event++) {
        __u32 key = event, index = previous * settings.events + event;
        void *counter = bpf_map_lookup_elem(&counters, &key);
        Reading *sum = bpf_map_lookup_elem(&sums, &index), *last = &cpu->last[event];
        Reading before = *last;
        struct bpf_perf_event_value now;
        if (!counter || !sum || !read_counter(counter, &now)) {
            __sync_fetch_and_add(&state.failures, 1);
            continue;
        }
        now.counter += pending >> event & 1;
        if (previous == SLOT_NONE) {
            *last = (Reading){now.counter, now.enabled, now.running};
        } else {
            pass_on(&sum->value, &last->value, before.value, now.counter);
            pass_on(&sum->enabled, &last->enabled, before.enabled, now.enabled);
            pass_on(&sum->running, &last->running, before.running, now.running);
        }
    }
    cpu->owner = next;
}

/* A tracepoint's arguments arrive as an array. */
#define TASK_ARGUMENT(n) ((struct task_struct *)arguments[n])

static int is_unnoticed(struct task_struct *running)
{
    const __u32 *slot = known_slot(running);
    const Cpu *cpu = this_cpu();
    return slot && cpu && *slot != SLOT_NONE && *slot != cpu->owner;
}

SEC("tp_btf/sched_switch")
int recana_switch(const __u64 *arguments)
{
    if (is_unnoticed(TASK_ARGUMENT(1)))
        __sync_fetch_and_add(&state.unnoticed, 1);
    hand_over(slot_of(TASK_ARGUMENT(2)), settings.switch_events);
    return 0;
}

/* Some kernels leave out the tracepoint above for a few switches. This one, which newer kernels
 * have, is passed by the thread that has arrived. */
SEC("tp_btf/sched_exit_tp")
int recana_arrive(__attribute__((unused)) const __u64 *arguments)
{
    __u32 slot = slot_of(bpf_get_current_task_btf());
    const Cpu *cpu = this_cpu();
    if (cpu && cpu->owner != slot)
        hand_over(slot, 0);
    return 0;
}

SEC("tp_btf/sched_process_fork")
int recana_fork(const __u64 *arguments)
{
    if (state.pid > 0 && slot_of(TASK_ARGUMENT(0)) != SLOT_NONE)
        adopt(TASK_ARGUMENT(1), (__s64)bpf_ktime_get_ns());
    return 0;
}

/* exec renames the task right where the kernel starts the events that wait for an exec. The
 * tracepoint named after exec comes later, once the program is loaded. */
SEC("tp_btf/task_rename")
int recana_rename(const __u64 *arguments)
{
    struct task_struct *task = TASK_ARGUMENT(0);
    if (state.awaits_exec &&
        visible_process(BPF_CORE_READ(task, real_parent)) == settings.recorder) {
        state.awaits_exec = 0;
        state.pid = visible_process(task);
        hand_over(slot_of(task), 0);
    }
    Counted *counted = counted_at(known_slot(task));
    if (counted)
        bpf_probe_read_kernel_str(counted->name, sizeof counted->name, (void *)arguments[1]);
    return 0;
}

/* Ordinary events stop about here too, and the parent cannot yet have seen the task end. */
SEC("tp_btf/sched_process_exit")
int recana_exit(const __u64 *arguments)
{
    __u32 *slot = known_slot(TASK_ARGUMENT(0));
    Cpu *cpu = this_cpu();
    if (!slot || !cpu)
        return 0;
    Counted *counted = counted_at(slot);
    if (counted)
        counted->ended = (__s64)bpf_ktime_get_ns();
    hand_over(*slot, 0);
    *slot = SLOT_NONE;
    cpu->owner = SLOT_NONE;
    return 0;
}

/* rec runs this on each CPU, to bring in threads that have not left theirs. */
SEC("raw_tp")
int settle(__attribute__((unused)) void *arguments)
{
    hand_over(slot_of(bpf_get_current_task_btf()), 0);
    return 0;
}
