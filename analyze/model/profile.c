#include "analyze/model/internal.h"
#include "format/nearest.h"
#include "format/object/demangle.h"

static void remark_on_unfinished(const Profile *profile)
{
    Id count = 0, first = 0;
    for (Id run = profile->run_count; run > 0; run--) {
        if (!profile->runs[run].finished) {
            count++;
            first = run;
        }
    }
    const char *path = profile->experiment->paths->pdata[first];
    if (count == 1)
        g_message("%s is unfinished: rec is still running, or was stopped early", path);
    else if (count)
        g_message("%s and %u more are unfinished: rec is still running, or was stopped early", path,
                  count - 1);
}

static Profile *profile_new(Experiment *experiment, Naming naming)
{
    Profile *profile = g_new(Profile, 1);
    *profile = (Profile){
        .experiment = experiment,
        .runs = experiment_rows(experiment, TABLE_RUN),
        .events = experiment_rows(experiment, TABLE_EVENT),
        .processes = experiment_rows(experiment, TABLE_PROCESS),
        .threads = experiment_rows(experiment, TABLE_THREAD),
        .objects = experiment_rows(experiment, TABLE_OBJECT),
        .symbols = experiment_rows(experiment, TABLE_SYMBOL),
        .frames = experiment_rows(experiment, TABLE_FRAME),
        .stacks = experiment_rows(experiment, TABLE_STACK),
        .run_count = experiment_count(experiment, TABLE_RUN),
        .event_count = experiment_count(experiment, TABLE_EVENT),
        .process_count = experiment_count(experiment, TABLE_PROCESS),
        .thread_count = experiment_count(experiment, TABLE_THREAD),
        .object_count = experiment_count(experiment, TABLE_OBJECT),
        .symbol_count = experiment_count(experiment, TABLE_SYMBOL),
        .frame_count = experiment_count(experiment, TABLE_FRAME),
        .stack_count = experiment_count(experiment, TABLE_STACK),
        .naming = naming,
        .cache = g_new0(struct ProfileCache, 1),
    };
    profile->cache->strings = g_string_chunk_new(1 << 16);
    profile->cache->objects = g_new0(ObjectState, profile->object_count + 1);
    for (Id id = 0; id <= profile->object_count; id++) {
        const char *path = profile->objects[id].path, *slash = strrchr(path, '/');
        profile->cache->objects[id].name = profile_intern(profile, slash ? slash + 1 : path);
    }
    profile_index_archive(profile);
    return profile;
}

Profile *profile_load(const char *const *paths, Naming naming, GError **error)
{
    Experiment *experiment = experiments_read(paths, error);
    if (!experiment)
        return NULL;
    g_autoptr(Profile) profile = profile_new(experiment, naming);
    profile->metrics = metrics_new(experiment, error);
    if (!profile->metrics)
        return NULL;
    remark_on_unfinished(profile);
    /* Reports on counted instructions give each function's source file. */
    profile->naming.lines |= naming.files && g_str_equal(profile->runs[1].mode, "exact");

    g_auto(Locations) locations;
    locations_init(&locations, profile);
    profile_name_frames(profile, &locations);
    profile_set_selection(profile, NULL);
    return g_steal_pointer(&profile);
}

void profile_free(Profile *profile)
{
    if (!profile)
        return;
    struct ProfileCache *cache = profile->cache;
    for (Id id = 1; id <= profile->object_count; id++)
        g_clear_pointer(&cache->objects[id].object, object_free);
    g_free(cache->objects);
    g_array_unref(cache->code);
    g_array_unref(cache->spans);
    g_string_chunk_free(cache->strings);
    g_clear_pointer(&cache->selection, g_array_unref);
    g_free(cache->selected_runs);
    g_free(cache->refused_threads);
    g_free(cache->weights);
    g_free(cache->hits);
    g_free(cache);
    g_clear_pointer(&profile->metrics, g_ptr_array_unref);
    g_free(profile->functions);
    g_free(profile->sites);
    g_free(profile->first_site);
    experiment_free(profile->experiment);
    g_free(profile);
}

const char *profile_intern(const Profile *profile, const char *text)
{
    g_autofree char *valid = g_utf8_validate(text, -1, NULL) ? NULL : g_utf8_make_valid(text, -1);
    return g_string_chunk_insert_const(profile->cache->strings, valid ? valid : text);
}

void profile_set_selection(Profile *profile, GArray *samples)
{
    struct ProfileCache *cache = profile->cache;
    g_clear_pointer(&cache->selection, g_array_unref);
    cache->selection = samples;
    profile->filtered = samples != NULL;
    const SampleRow *all = experiment_rows(profile->experiment, TABLE_SAMPLE);
    profile->samples = samples && samples->len ? (const SampleRow *)samples->data : all + 1;
    profile->sample_count =
        samples ? samples->len : experiment_count(profile->experiment, TABLE_SAMPLE);

    g_free(cache->weights);
    g_free(cache->hits);
    cache->weights = g_new0(double, profile->event_count + 1);
    cache->hits = g_new0(double, profile->event_count + 1);
    for (size_t i = 0; i < profile->sample_count; i++) {
        const SampleRow *sample = &profile->samples[i];
        cache->weights[sample->event] += (double)sample->weight;
        cache->hits[sample->event] += sample->hits;
    }
}

static int compare_marks(const void *a, const void *b)
{
    const MarkRow *first = *(const MarkRow *const *)a, *second = *(const MarkRow *const *)b;
    return (first->time > second->time) - (first->time < second->time);
}

GPtrArray *profile_marks(const Profile *profile, Id run)
{
    const MarkRow *marks = experiment_rows(profile->experiment, TABLE_MARK);
    const Id *ends = (const Id *)profile->experiment->tables[TABLE_MARK].run_ends->data;
    GPtrArray *ordered = g_ptr_array_new();
    for (Id id = ends[run - 1] + 1; id <= ends[run]; id++)
        g_ptr_array_add(ordered, (void *)&marks[id]);
    g_ptr_array_sort(ordered, compare_marks);
    return ordered;
}

const Metric *profile_metric(const Profile *profile, const char *name, GError **error)
{
    for (guint i = 0; i < profile->metrics->len; i++) {
        const Metric *metric = profile->metrics->pdata[i];
        if (g_str_equal(metric->name, name))
            return metric;
    }
    g_autoptr(GString) known = g_string_new(NULL);
    for (guint i = 0; error && i < profile->metrics->len; i++)
        g_string_append_printf(known, "%s%s", i ? ", " : "",
                               ((const Metric *)profile->metrics->pdata[i])->name);
    (void)error_usage(error, "the experiment has no metric %s; it has %s", name,
                      known->len ? known->str : "none");
    return NULL;
}

const Metric *profile_main_metric(const Profile *profile)
{
    const Metric *first = profile->metrics->len ? profile->metrics->pdata[0] : NULL;
    if (!first || !first->of_event)
        return first;
    for (guint i = 0; i < profile->metrics->len; i++)
        if (profile_total(profile, profile->metrics->pdata[i]) != 0)
            return profile->metrics->pdata[i];
    return first;
}

double profile_total(const Profile *profile, const Metric *metric)
{
    const double *sums = metric->of_hits ? profile->cache->hits : profile->cache->weights;
    double total = 0;
    for (Id event = 1; event <= profile->event_count; event++)
        total += metric->factors[event] * sums[event];
    return total;
}

double *profile_stack_weights(const Profile *profile, const Metric *metric)
{
    double *weights = g_new0(double, profile->stack_count + 1);
    for (size_t i = 0; i < profile->sample_count; i++)
        weights[profile->samples[i].stack] += metric_value(metric, &profile->samples[i]);
    return weights;
}

void profile_stack_sites(const Profile *profile, Id stack, GArray *sites)
{
    const Id *first = profile->first_site;
    guint count = 0;
    for (Id id = stack; id; id = profile->stacks[id].parent)
        count += first[profile->stacks[id].frame + 1] - first[profile->stacks[id].frame];
    g_array_set_size(sites, count);
    for (Id id = stack; id; id = profile->stacks[id].parent)
        for (Id site = profile_leaf_site(profile, id); site >= first[profile->stacks[id].frame];)
            g_array_index(sites, Id, --count) = site--;
}

static bool mark_matches(const Profile *profile, const char *name, const char *object, bool *flags)
{
    bool any = false;
    for (int exactly = 1; exactly >= 0 && !any; exactly--) {
        for (Id id = 1; id <= profile->function_count; id++) {
            const Function *function = &profile->functions[id];
            flags[id] = (!object || g_str_equal(function->object_name, object)) &&
                        (exactly ? g_str_equal(function->name, name)
                                 : demangle_matches(function->name, name));
            any |= flags[id];
        }
    }
    return any;
}

bool *profile_match_functions(const Profile *profile, const char *name, GError **error)
{
    g_autofree bool *flags = g_new0(bool, profile->function_count + 1);
    g_autofree char *plain = demangle(name);
    const char *at = strrchr(name, '@');
    g_autofree char *before = at ? g_strndup(name, (gsize)(at - name)) : NULL;
    if (mark_matches(profile, plain, NULL, flags) ||
        (at && mark_matches(profile, before, at + 1, flags)))
        return g_steal_pointer(&flags);

    g_auto(Nearest) nearest;
    nearest_init(&nearest, at ? before : name);
    for (Id id = 1; error && id <= profile->function_count; id++) {
        const char *known = profile->functions[id].name, *parameters = strrchr(known, '(');
        g_autofree char *bare = parameters ? g_strndup(known, (gsize)(parameters - known)) : NULL;
        nearest_offer(&nearest, bare && demangle_matches(known, bare) ? bare : known);
    }
    g_autofree char *hint = nearest_hint(&nearest);
    (void)error_fail(error, "no sample is in a function named %s%s", name, hint);
    return NULL;
}

Object *profile_open_object(const Profile *profile, Id object)
{
    ObjectState *state = &profile->cache->objects[object];
    const ObjectRow *row = &profile->objects[object];
    if (!state->sought && *row->identity && (row->kind == OBJECT_ELF || row->kind == OBJECT_VDSO))
        state->object = object_find(row->path, row->identity);
    state->sought = true;
    return state->object;
}

const char *profile_object_name(const Profile *profile, Id object)
{
    return profile->cache->objects[object].name;
}

int profile_rank(const Profile *profile, Id run)
{
    return profile->runs[run].rank >= 0 ? profile->runs[run].rank : (int)run - 1;
}

int64_t profile_duration(const Profile *profile, Id run)
{
    const SampleRow *samples = experiment_rows(profile->experiment, TABLE_SAMPLE);
    const Id *ends = (const Id *)profile->experiment->tables[TABLE_SAMPLE].run_ends->data;
    int64_t duration = profile->runs[run].duration;
    for (Id id = ends[run - 1] + 1; !profile->runs[run].finished && id <= ends[run]; id++)
        duration = MAX(duration, samples[id].time);
    return duration;
}
