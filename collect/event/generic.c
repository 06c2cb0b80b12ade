/* The events that the kernel itself defines, in perf's spelling, and raw codes. libpfm4 knows them
 * too, but starting it takes longer than the rest of a short recording. */
#include "collect/event/sources.h"

#include <string.h>

typedef struct {
    const char *name, *alias;
    uint32_t type, config, period;
    const char *description;
} Generic;

#define HARDWARE(config) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config
#define SOFTWARE(config) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config

static const Generic GENERICS[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), PERIOD_CYCLES, "core clock cycles"},
    {"instructions", NULL, HARDWARE(INSTRUCTIONS), PERIOD_CYCLES, "instructions retired"},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), PERIOD_COMMON,
     "branches retired"},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES), PERIOD_RARE, "mispredicted branches"},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES), PERIOD_COMMON,
     "cache accesses, usually of the last level"},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES), PERIOD_RARE, "those of them that missed"},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES), PERIOD_COMMON, "bus clock cycles"},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), PERIOD_CYCLES, "cycles at the nominal rate"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
     PERIOD_CYCLES, "cycles that issued nothing"},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
     PERIOD_CYCLES, "cycles that retired nothing"},
    {"task-clock", NULL, SOFTWARE(TASK_CLOCK), PERIOD_CLOCK, "nanoseconds on a CPU"},
    {"cpu-clock", NULL, SOFTWARE(CPU_CLOCK), PERIOD_CLOCK, "the same, by each CPU's own timer"},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS), PERIOD_SOFTWARE, "page faults"},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), PERIOD_SOFTWARE, "those served from memory"},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), PERIOD_EVERY, "those that waited for I/O"},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), PERIOD_EVERY, "departures from a CPU"},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), PERIOD_EVERY,
     "moves to another CPU"},
    {"cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES), PERIOD_EVERY,
     "switches to a task of another cgroup"},
    {"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS), PERIOD_EVERY,
     "unaligned accesses that the kernel completed"},
    {"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), PERIOD_EVERY,
     "instructions that the kernel emulated"},
    {"dummy", NULL, SOFTWARE(DUMMY), PERIOD_EVERY, "counts nothing"},
};

/* Both are in the order of the kernel's numbers; an access is an operation and a result. */
static const char *const CACHES[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                     "iTLB",      "branch",    "node"};
static const char *const ACCESSES[] = {"loads",        "load-misses", "stores",
                                       "store-misses", "prefetches",  "prefetch-misses"};

static bool is_named(const char *name, const char *known)
{
    return known && g_ascii_strcasecmp(name, known) == 0;
}

Lookup event_select(Event *event, uint32_t type, uint64_t config)
{
    event->attr.type = type;
    event->attr.config = config;
    bool cache_miss = type == PERF_TYPE_HW_CACHE && config >> 16 == PERF_COUNT_HW_CACHE_RESULT_MISS;
    event->default_period = cache_miss ? PERIOD_RARE : PERIOD_COMMON;
    for (size_t i = 0; i < G_N_ELEMENTS(GENERICS); i++)
        if (GENERICS[i].type == type && GENERICS[i].config == config)
            event->default_period = GENERICS[i].period;
    event->role = event->default_period == PERIOD_CLOCK ? ROLE_CLOCK : ROLE_COUNT;
    event->kernel_only = type == PERF_TYPE_SOFTWARE && (config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                                        config == PERF_COUNT_SW_CPU_MIGRATIONS ||
                                                        config == PERF_COUNT_SW_CGROUP_SWITCHES);
    return LOOKUP_FOUND;
}

static Lookup cache_lookup(Event *event, const char *name)
{
    for (size_t cache = 0; cache < G_N_ELEMENTS(CACHES); cache++)
        for (size_t access = 0; access < G_N_ELEMENTS(ACCESSES); access++) {
            g_autofree char *known = g_strjoin("-", CACHES[cache], ACCESSES[access], NULL);
            size_t operation = access / 2, missed = access % 2;
            if (is_named(name, known))
                return event_select(event, PERF_TYPE_HW_CACHE,
                                    cache | operation << 8 | missed << 16);
        }
    return LOOKUP_UNKNOWN;
}

Lookup generic_lookup(Event *event, const char *name, G_GNUC_UNUSED GError **error)
{
    for (const Generic *known = GENERICS; known < GENERICS + G_N_ELEMENTS(GENERICS); known++)
        if (is_named(name, known->name) || is_named(name, known->alias))
            return event_select(event, known->type, known->config);

    guint64 code;
    if (name[0] == 'r' && g_ascii_string_to_unsigned(name + (g_str_has_prefix(name, "r0x") ? 3 : 1),
                                                     16, 0, G_MAXUINT64, &code, NULL))
        return event_select(event, PERF_TYPE_RAW, code);
    return cache_lookup(event, name);
}

void generic_names(NameVisitor *visit, void *data)
{
    for (size_t i = 0; i < G_N_ELEMENTS(GENERICS); i++)
        visit(GENERICS[i].name, GENERICS[i].description, data);
    for (size_t cache = 0; cache < G_N_ELEMENTS(CACHES); cache++)
        for (size_t access = 0; access < G_N_ELEMENTS(ACCESSES); access++) {
            g_autofree char *name = g_strjoin("-", CACHES[cache], ACCESSES[access], NULL);
            visit(name, "", data);
        }
}
