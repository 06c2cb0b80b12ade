#include "analyze/model/internal.h"
#include "analyze/model/windows.h"
#include "format/nearest.h"

/* What a filter refuses. */
typedef struct {
    bool *threads, *stacks;
    bool *cpus;
    GPtrArray *windows;
} Sieve;

static void sieve_clear(Sieve *sieve)
{
    g_free(sieve->threads);
    g_free(sieve->stacks);
    g_free(sieve->cpus);
    g_clear_pointer(&sieve->windows, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sieve, sieve_clear)

/* What an item of a list may call a thing. */
typedef struct {
    int64_t number;
    const char *name, *path;
} Label;

/* A kind of thing that a list chooses from, with ids from 1. */
typedef struct {
    const char *noun;
    Id count;
    Label (*label)(const Profile *profile, Id id);
    const char *report; /* lists them */
} Domain;

static Label rank_label(const Profile *profile, Id thread)
{
    return (Label){.number = profile_rank(profile, profile_thread_run(profile, thread))};
}

static Label process_label(const Profile *profile, Id thread)
{
    const ProcessRow *process = &profile->processes[profile->threads[thread].process];
    return (Label){process->pid, process->name, NULL};
}

static Label thread_label(const Profile *profile, Id thread)
{
    return (Label){profile->threads[thread].tid, profile->threads[thread].name, NULL};
}

static Label object_label(const Profile *profile, Id object)
{
    return (Label){-1, profile_object_name(profile, object), profile->objects[object].path};
}

static bool mark_item(const Profile *profile, const Domain *domain, const char *item, bool *chosen,
                      GError **error)
{
    uint64_t low = 1, high = 0;
    range_parse(item, &low, &high);
    bool any = false;
    for (Id id = 1; id <= domain->count; id++) {
        Label label = domain->label(profile, id);
        if ((label.number >= 0 && low <= (uint64_t)label.number &&
             (uint64_t)label.number <= high) ||
            g_strcmp0(label.name, item) == 0 || g_strcmp0(label.path, item) == 0)
            any = chosen[id] = true;
    }
    if (any)
        return true;

    g_auto(Nearest) nearest;
    nearest_init(&nearest, item);
    for (Id id = 1; id <= domain->count && domain->label(profile, id).name; id++)
        nearest_offer(&nearest, domain->label(profile, id).name);
    g_autofree char *hint = nearest_hint(&nearest);
    g_autofree char *pointer = g_strdup_printf("; %s lists them", domain->report);
    return error_fail(error, "the experiment has no %s \"%s\"%s", domain->noun, item,
                      *hint ? hint : pointer);
}

/* Flags in `refused` whatever the list does not name. */
static bool refuse_unlisted(const Profile *profile, Domain domain, const char *list, bool *refused,
                            GError **error)
{
    if (!list)
        return true;
    g_autofree bool *chosen = g_new0(bool, domain.count + 1);
    g_auto(GStrv) items = g_strsplit(list, ",", -1);
    /* A name may have a comma of its own. */
    bool whole = mark_item(profile, &domain, list, chosen, *items ? NULL : error);
    for (char **item = items; *item && !whole; item++)
        if (!mark_item(profile, &domain, *item, chosen, error))
            return false;
    for (Id id = 0; id <= domain.count; id++)
        refused[id] |= !chosen[id];
    return whole || *items;
}

static bool sieve_threads(Sieve *sieve, const Profile *profile, const Filter *filter,
                          GError **error)
{
    Id count = profile->thread_count;
    bool *refused = sieve->threads = g_new0(bool, count + 1);
    return refuse_unlisted(profile, (Domain){"rank", count, rank_label, "--ranks"}, filter->rank,
                           refused, error) &&
           refuse_unlisted(profile, (Domain){"process", count, process_label, "--processes"},
                           filter->process, refused, error) &&
           refuse_unlisted(profile, (Domain){"thread", count, thread_label, "--threads"},
                           filter->thread, refused, error);
}

static bool sieve_cpus(Sieve *sieve, const char *list, GError **error)
{
    sieve->cpus = memset(g_new(bool, UINT16_MAX + 1), list != NULL, UINT16_MAX + 1);
    g_auto(GStrv) items = g_strsplit(list ? list : "", ",", -1);
    for (char **item = items; *item; item++) {
        uint64_t low, high;
        if (!range_parse(*item, &low, &high) || high > UINT16_MAX)
            return error_usage(error, "--cpu takes numbers and ranges, as in 0,4-7, not %s", *item);
        memset(sieve->cpus + low, false, high - low + 1);
    }
    return true;
}

typedef enum {
    AT_LEAF,
    ANYWHERE,
    NOWHERE,
} Demand;

static bool sieve_function(Sieve *sieve, const Profile *profile, const char *name, Demand demand,
                           GError **error)
{
    g_autofree bool *functions = profile_match_functions(profile, name, error);
    if (!functions)
        return false;
    g_autofree bool *frames = g_new0(bool, profile->frame_count + 1);
    for (Id id = 1; id <= profile->site_count; id++)
        frames[profile->sites[id].frame] |= functions[profile->sites[id].function];
    g_autofree bool *has = g_new0(bool, profile->stack_count + 1);
    for (Id id = 1; id <= profile->stack_count; id++) {
        const StackRow *stack = &profile->stacks[id];
        has[id] = frames[stack->frame] || (demand != AT_LEAF && has[stack->parent]);
        sieve->stacks[id] |= has[id] == (demand == NOWHERE);
    }
    return true;
}

static bool sieve_stacks(Sieve *sieve, const Profile *profile, const Filter *filter, GError **error)
{
    g_autofree bool *objects = g_new0(bool, profile->object_count + 1);
    if (!refuse_unlisted(profile,
                         (Domain){"object", profile->object_count, object_label, "--objects"},
                         filter->object, objects, error))
        return false;
    sieve->stacks = g_new0(bool, profile->stack_count + 1);
    for (Id id = 1; filter->object && id <= profile->stack_count; id++)
        sieve->stacks[id] = objects[profile->frames[profile->stacks[id].frame].object];

    if (filter->function && !sieve_function(sieve, profile, filter->function, AT_LEAF, error))
        return false;
    for (const char *const *name = filter->with; name && *name; name++)
        if (!sieve_function(sieve, profile, *name, ANYWHERE, error))
            return false;
    for (const char *const *name = filter->without; name && *name; name++)
        if (!sieve_function(sieve, profile, *name, NOWHERE, error))
            return false;
    return true;
}

static GArray *sieve_samples(const Sieve *sieve, const Profile *profile)
{
    const SampleRow *samples = experiment_rows(profile->experiment, TABLE_SAMPLE);
    GArray *selection = g_array_new(FALSE, FALSE, sizeof(SampleRow));
    for (Id id = 1; id <= experiment_count(profile->experiment, TABLE_SAMPLE); id++) {
        const SampleRow *sample = &samples[id];
        if (!sieve->threads[sample->thread] && !sieve->stacks[sample->stack] &&
            !sieve->cpus[sample->cpu])
            windows_clip(sieve->windows->pdata[profile_thread_run(profile, sample->thread)],
                         profile, sample, selection);
    }
    return selection;
}

static bool filter_is_empty(const Filter *filter)
{
    return !filter->rank && !filter->process && !filter->thread && !filter->cpu && !filter->time &&
           !filter->interval && !filter->object && !filter->function &&
           !(filter->with && *filter->with) && !(filter->without && *filter->without);
}

bool profile_select(Profile *profile, const Filter *filter, GError **error)
{
    if (filter_is_empty(filter)) {
        if (profile->filtered)
            profile_set_selection(profile, NULL);
        return true;
    }
    g_auto(Sieve) sieve = {.windows = windows_new(profile, filter, error)};
    if (!sieve.windows || !sieve_threads(&sieve, profile, filter, error) ||
        !sieve_cpus(&sieve, filter->cpu, error) || !sieve_stacks(&sieve, profile, filter, error))
        return false;
    profile_set_selection(profile, sieve_samples(&sieve, profile));

    g_free(profile->cache->selected_runs);
    profile->cache->selected_runs = g_new0(bool, profile->run_count + 1);
    for (Id thread = 1; thread <= profile->thread_count; thread++)
        profile->cache->selected_runs[profile_thread_run(profile, thread)] |=
            !sieve.threads[thread];
    g_free(profile->cache->refused_threads);
    profile->cache->refused_threads = g_steal_pointer(&sieve.threads);
    return true;
}

bool profile_selects_run(const Profile *profile, Id run)
{
    return !profile->filtered || profile->cache->selected_runs[run];
}

bool profile_selects_thread(const Profile *profile, Id thread)
{
    return !profile->filtered || !profile->cache->refused_threads[thread];
}
