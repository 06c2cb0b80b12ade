#include "collect/count/sums.h"

#include "collect/count/bpf/pool.h"
#include "collect/count/bpf/shared.h"
#include "format/embed.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

EMBED_FILE(sums_program, BPF_PROGRAM);

struct Sums {
    const GPtrArray *events;
    int counters[SUMMED_EVENTS]; /* from the pool */
    guint counter_count;
    bool untimed;
    struct bpf_object *object;
    GPtrArray *links;
    SumsState *state;
    Reading *live;     /* the program's, by slot and event */
    Reading *readings; /* a copy of the first `slots` of them */
    guint slots;
};

static struct bpf_map *map_named(const Sums *sums, const char *name)
{
    return bpf_object__find_map_by_name(sums->object, name);
}

static size_t live_size(const Sums *sums)
{
    return sizeof(Reading) * SLOTS * sums->events->len;
}

static bool acquire_counters(Sums *sums, GError **error)
{
    if (sums->events->len > SUMMED_EVENTS)
        return error_usage(error, "BPF can sum at most %d events", SUMMED_EVENTS);
    for (guint i = 0; i < sums->events->len; i++) {
        const Event *event = sums->events->pdata[i];
        if (event->cpus)
            return error_usage(error, "BPF cannot sum event %s, whose PMU serves several CPUs",
                               event->name);
        sums->counters[i] = pool_acquire(event, sums->untimed, error);
        if (sums->counters[i] < 0)
            return false;
        sums->counter_count++;
    }
    return true;
}

G_GNUC_PRINTF(2, 0)
static int log_message(enum libbpf_print_level level, const char *format, va_list arguments)
{
    if (level == LIBBPF_WARN)
        g_logv("libbpf", G_LOG_LEVEL_DEBUG, format, arguments);
    return 0;
}

static bool drop_unsupported_program(Sums *sums)
{
    struct btf *kernel = btf__load_vmlinux_btf();
    bool supported = kernel && btf__find_by_name(kernel, "btf_trace_sched_exit_tp") > 0;
    btf__free(kernel);
    return bpf_program__set_autoload(
               bpf_object__find_program_by_name(sums->object, "recana_arrive"), supported) == 0;
}

static bool load(Sums *sums, GError **error)
{
    struct stat ids;
    if (stat("/proc/self/ns/pid", &ids) != 0)
        return error_fail(error, "counting with BPF needs /proc: %s", g_strerror(errno));
    SumsSettings settings = {sums->events->len, (uint32_t)ids.st_ino, getpid(), 0, sums->untimed};
    for (guint i = 0; i < sums->events->len; i++) {
        const struct perf_event_attr *attr = &((Event *)sums->events->pdata[i])->attr;
        if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES)
            settings.switch_events |= 1U << i;
    }

    libbpf_set_print(log_message);
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "recana");
    sums->object =
        bpf_object__open_mem(sums_program, (size_t)(sums_program_end - sums_program), &options);
    if (!sums->object || !drop_unsupported_program(sums) ||
        bpf_map__set_initial_value(map_named(sums, ".rodata"), &settings, sizeof settings) ||
        bpf_map__set_inner_map_fd(map_named(sums, "counters"), sums->counters[0]) ||
        bpf_map__set_max_entries(map_named(sums, "sums"), SLOTS * sums->events->len) ||
        bpf_object__load(sums->object))
        return pool_refusal(error, errno);
    return true;
}

/* Each change to a map of maps waits for the kernel's readers, so make them together if it can. */
static bool insert_counters(Sums *sums, GError **error)
{
    int map = bpf_map__fd(map_named(sums, "counters"));
    uint32_t keys[SUMMED_EVENTS], count = sums->counter_count;
    for (uint32_t i = 0; i < count; i++)
        keys[i] = i;
    if (bpf_map_update_batch(map, keys, sums->counters, &count, NULL) == 0)
        return true;
    for (uint32_t i = 0; i < sums->counter_count; i++)
        if (bpf_map_update_elem(map, &i, &sums->counters[i], BPF_ANY) != 0)
            return pool_refusal(error, errno);
    return true;
}

static void *share(const Sums *sums, const char *name, size_t size)
{
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map_named(sums, name)), 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static bool attach(Sums *sums, GError **error)
{
    sums->state = share(sums, ".bss", sizeof *sums->state);
    sums->live = share(sums, "sums", live_size(sums));
    if (!sums->state || !sums->live)
        return pool_refusal(error, errno);
    struct bpf_program *program = NULL;
    while ((program = bpf_object__next_program(sums->object, program))) {
        if (bpf_program__type(program) != BPF_PROG_TYPE_TRACING || !bpf_program__autoload(program))
            continue;
        struct bpf_link *link = bpf_program__attach(program);
        if (!link)
            return pool_refusal(error, errno);
        g_ptr_array_add(sums->links, link);
    }
    return true;
}

static bool settle(Sums *sums, GError **error)
{
    int program = bpf_program__fd(bpf_object__find_program_by_name(sums->object, "settle"));
    for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
        LIBBPF_OPTS(bpf_test_run_opts, run, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = (uint32_t)cpu);
        if (bpf_prog_test_run_opts(program, &run) != 0 && errno != ENXIO) /* an offline CPU */
            return pool_refusal(error, errno);
    }
    return true;
}

static void destroy_link(void *link)
{
    bpf_link__destroy(link);
}

static Sums *sums_load(const GPtrArray *events, bool untimed, GError **error)
{
    g_autoptr(Sums) sums = g_new0(Sums, 1);
    sums->events = events;
    sums->untimed = untimed;
    sums->links = g_ptr_array_new_with_free_func(destroy_link);
    return acquire_counters(sums, error) && load(sums, error) ? g_steal_pointer(&sums) : NULL;
}

Sums *sums_new(const GPtrArray *events, pid_t pid, GError **error)
{
    if (access(KERNEL_BTF, R_OK) != 0) {
        g_set_error(error, RECANA_ERROR, RECANA_ERROR_FAILED,
                    "counting with BPF needs the kernel's BTF, and there is no " KERNEL_BTF
                    "; use a kernel built with CONFIG_DEBUG_INFO_BTF, or count without BPF");
        return NULL;
    }
    /* Some builds of Linux 6.12 lack the helper that reads a counter with its times. */
    g_autoptr(Sums) sums = sums_load(events, false, NULL) ?: sums_load(events, true, error);
    if (!sums || !insert_counters(sums, error) || !attach(sums, error))
        return NULL;
    sums->state->pid = pid;
    sums->state->awaits_exec = pid == 0;
    return settle(sums, error) ? g_steal_pointer(&sums) : NULL;
}

void sums_free(Sums *sums)
{
    g_ptr_array_unref(sums->links);
    if (sums->state)
        munmap(sums->state, sizeof *sums->state);
    if (sums->live)
        munmap(sums->live, live_size(sums));
    bpf_object__close(sums->object);
    for (guint i = 0; i < sums->counter_count; i++)
        close(sums->counters[i]);
    g_free(sums->readings);
    g_free(sums);
}

bool sums_read(Sums *sums, Reading *totals, GError **error)
{
    if (!settle(sums, error))
        return false;
    if (sums->state->failures)
        return error_fail(
            error,
            "the BPF counters missed %u readings or threads; count fewer events, or without BPF",
            sums->state->failures);
    guint events = sums->events->len;
    sums->slots = MIN(SLOT_FIRST + sums->state->threads, SLOTS);
    g_free(sums->readings);
    sums->readings = g_memdup2(sums->live, sizeof(Reading) * sums->slots * events);
    for (guint event = 0; event < events; event++) {
        totals[event] = (Reading){0};
        for (guint slot = SLOT_OTHERS; slot < sums->slots; slot++)
            reading_add(&totals[event], &sums->readings[slot * events + event]);
    }
    return true;
}

guint sums_unnoticed(const Sums *sums)
{
    return sums->state->unnoticed;
}

void sums_each_thread(Sums *sums, SumsVisitor *visit, void *data)
{
    for (size_t slot = SLOT_FIRST; slot < sums->slots; slot++)
        visit(&sums->state->counted[slot], &sums->readings[slot * sums->events->len], data);
}
