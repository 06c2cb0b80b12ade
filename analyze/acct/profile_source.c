#include "analyze/acct/profile_source.h"

#include "analyze/acct/sampled.h"
#include "analyze/model/ranges.h"
#include "analyze/model/summary.h"
#include "format/object/demangle.h"

#include <math.h>
#include <string.h>

#define CALLS "calls"
#define INCLUSIVE "incl_" /* as in the fields of reports */

enum {
    GPROFNG_MAX_FRAMES = 256
};

static const ProbeRow *probes_of(const Profile *profile, Id *count)
{
    *count = experiment_count(profile->experiment, TABLE_PROBE);
    return experiment_rows(profile->experiment, TABLE_PROBE);
}

static bool is_mode(const Profile *profile, const char *mode)
{
    return g_str_equal(profile->runs[1].mode, mode);
}

static bool has_probes(const Profile *profile)
{
    return experiment_count(profile->experiment, TABLE_PROBE) > 0;
}

/* The event of this rank, from 0, among those that count cycles; or the last of fewer. */
static const char *cycles_event(const Profile *profile, unsigned rank)
{
    const char *found = NULL;
    for (Id id = 1; id <= profile->event_count; id++) {
        const char *name = profile->events[id].name;
        bool cycles = g_str_has_prefix(name, "cycles") || g_str_has_prefix(name, "cpu-cycles");
        if (cycles && (!found || (rank > 0 && !g_str_equal(name, found) && rank--)))
            found = name;
    }
    return found ? found : "cycles";
}

/* A number is a listing's column, and means nothing to an experiment. */
static const char *metric_name(const Profile *profile, const Comparison *comparison)
{
    unsigned column;
    const char *named = comparison->metric;
    if (named && !input_index(named, G_MAXINT, &column))
        return g_str_has_prefix(named, INCLUSIVE) ? named + strlen(INCLUSIVE) : named;
    switch (comparison->kind) {
    case KIND_COUNT:
        return is_mode(profile, "exact") ? "instructions" : CALLS;
    case KIND_TOTAL:
        return "wall";
    case KIND_SYNC:
        return "sync";
    case KIND_CPU:
        return has_probes(profile) ? "task-clock" : "cpu";
    default:
        return cycles_event(profile, comparison->kind == KIND_CYCLES1);
    }
}

const Metric *profile_source_metric(const ProfileSource *source, const Comparison *comparison)
{
    const Profile *profile = source->profile;
    if (has_probes(profile) || is_mode(profile, "count"))
        return NULL;
    const char *name = metric_name(profile, comparison);
    const Metric *metric = profile_metric(profile, name, NULL);
    for (unsigned i = 0; !metric && i < profile->metrics->len; i++)
        if (g_ascii_strcasecmp(((Metric *)profile->metrics->pdata[i])->name, name) == 0)
            metric = profile->metrics->pdata[i];
    return metric;
}

static bool fail_for_metric(const Profile *profile, const Comparison *comparison, GError **error)
{
    const char *name = metric_name(profile, comparison);
    if (g_str_has_prefix(name, "excl_"))
        return status_fail(error, STATUS_WRONG_RULE,
                           "%s: only inclusive values are compared; subtract the callees with a "
                           "rule such as 'f = f + -g'",
                           comparison->origin);
    g_autofree char *cure = NULL;
    if (g_ascii_strcasecmp(name, CALLS) == 0)
        cure = g_strdup("with rec --probe FUNC");
    else if (g_strv_contains((const char *[]){"cpu", "wall", "sync", NULL}, name))
        cure = g_strdup("by sampling: rec without --count, --probe or --exact");
    else
        cure = g_strdup_printf("with rec -e %s%s%s", name,
                               is_mode(profile, "count") ? " and without --count" : "",
                               g_str_equal(name, "instructions") ? ", or with rec --exact" : "");
    return status_fail(error, STATUS_WRONG_RULE,
                       "%s: the experiment has no metric '%s' by function; record it %s",
                       comparison->origin, name, cure);
}

/* Turns readings of nanoseconds, cycles or other events into the kind's unit. */
static bool convert(const ProfileSource *source, const Comparison *comparison, MetricUnit unit,
                    Reading *readings, size_t count, GError **error)
{
    Kind kind = comparison->kind;
    bool cycles = unit == UNIT_COUNT && (kind == KIND_CYCLES || kind == KIND_CYCLES1);
    if (!cycles && unit == (kind_is_time(kind) ? UNIT_COUNT : UNIT_TIME))
        return status_fail(error, STATUS_WRONG_RULE, "%s: %s is a %s, which %s does not compare",
                           comparison->origin, metric_name(source->profile, comparison),
                           unit == UNIT_TIME ? "time" : "count", kind_name(kind));
    if (cycles && source->mhz <= 0)
        return status_fail(error, STATUS_WRONG_RULE,
                           "%s: the clock rate is unknown; state it above the accounting file's "
                           "header, as in 'MHz: 2400'",
                           comparison->origin);
    double scale = cycles ? 1e-6 / source->mhz : kind_is_time(kind) ? 1e-9 : 1;
    for (Reading *reading = readings; reading < readings + count; reading++)
        *reading = (Reading){
            .value = round(reading->value) * scale,
            .grain = reading->grain * scale,
            .variance = reading->variance * scale * scale,
            .lump = reading->lump * scale,
            .surplus = reading->surplus * scale,
            .deficit = reading->deficit * scale,
        };
    return true;
}

/* Each run has a row for each probed function and counter, and all of them give its calls. */
static bool read_probes(const ProfileSource *source, const Comparison *comparison,
                        const Subject *subjects, Reading *readings, size_t count, GError **error)
{
    const Profile *profile = source->profile;
    const char *name = metric_name(profile, comparison);
    bool calls = g_ascii_strcasecmp(name, CALLS) == 0;
    Id probe_count, run = 0, event = 0;
    const ProbeRow *probes = probes_of(profile, &probe_count);
    g_autoptr(NameIndex) index = name_index_new();
    for (Id id = 1; id <= probe_count; id++) {
        Id its_run = experiment_run_of(profile->experiment, TABLE_PROBE, id);
        if (calls ? its_run != run || probes[id].event == event
                  : g_ascii_strcasecmp(profile->events[probes[id].event].name, name) == 0) {
            name_index_add(index, probes[id].function, id);
            run = its_run;
            event = probes[id].event;
        }
    }
    if (!run)
        return fail_for_metric(profile, comparison, error);

    for (size_t i = 0; i < count; i++) {
        if (subjects[i].interval)
            return error_usage(error, "--interval-column needs samples; probes hold only totals");
        g_autoptr(GArray) found = name_index_find(index, subjects[i].name);
        for (unsigned k = 0; k < found->len; k++) {
            const ProbeRow *probe = &probes[g_array_index(found, unsigned, k)];
            readings[i].value += (double)(calls ? probe->calls : probe->total);
        }
    }
    bool clock = !calls && profile->events[event].role == ROLE_CLOCK;
    return convert(source, comparison, clock ? UNIT_CLOCK : UNIT_COUNT, readings, count, error);
}

GArray *profile_source_find(const ProfileSource *source, const char *name)
{
    g_autofree char *plain = demangle(name);
    return name_index_find(source->functions, plain);
}

static bool define_range(const Profile *profile, Membership *membership, const char *name,
                         unsigned set, GError **error)
{
    const char *dots = name_range_dots(name);
    g_autofree char *from = g_strndup(name, dots - name);
    g_autoptr(GError) cause = NULL;
    g_autofree Id *keys = range_keys_new(profile, (const char *[]){from, dots + 2, NULL}, &cause);
    if (!keys)
        return status_fail(error, STATUS_WRONG_RULE, "the range %s: %s", name, cause->message);
    for (Id site = 1; site <= profile->site_count; site++)
        if (keys[site])
            membership_add_site(membership, site, set);
    return true;
}

static bool define_set(const ProfileSource *source, Membership *membership, const char *name,
                       unsigned set, GError **error)
{
    g_autoptr(GArray) functions = profile_source_find(source, name);
    for (unsigned i = 0; i < functions->len; i++)
        membership_add_function(membership, g_array_index(functions, unsigned, i), set);
    if (g_str_equal(name, NAME_TOTAL))
        membership_add_depth(membership, 0, set);
    if (g_str_equal(name, NAME_TRUNCATED))
        membership_add_depth(membership, GPROFNG_MAX_FRAMES + 1, set);
    return functions->len || !name_range_dots(name) ||
           define_range(source->profile, membership, name, set, error);
}

static bool select_interval(const ProfileSource *source, unsigned interval, GError **error)
{
    g_autofree char *number = g_strdup_printf("%u", interval);
    Filter filter = source->filter;
    if (interval)
        filter.interval = number;
    g_autoptr(GError) cause = NULL;
    return profile_select(source->profile, &filter, &cause) ||
           status_fail(error, STATUS_WRONG_RULE, "--interval-column: %s", cause->message);
}

/* One pass for each interval. Subjects of one name share a set, and `sets` says which. */
static bool read_intervals(const ProfileSource *source, Membership *membership,
                           const Metric *metric, const Subject *subjects, const unsigned *sets,
                           Reading *readings, size_t count, GError **error)
{
    g_autofree bool *done = g_new0(bool, count);
    bool reselected = false;
    for (size_t first = 0; first < count; first++) {
        unsigned interval = subjects[first].interval;
        if (done[first])
            continue;
        reselected |= interval != 0;
        if (reselected && !select_interval(source, interval, error))
            return false;
        g_autofree Reading *of_set = g_new0(Reading, count);
        membership_read(membership, metric, of_set, count);
        for (size_t i = first; i < count; i++) {
            if (subjects[i].interval == interval) {
                readings[i] = of_set[sets[i]];
                done[i] = true;
            }
        }
    }
    return !reselected || select_interval(source, 0, error);
}

static bool read_values(Source *base, const Comparison *comparison, const Subject *subjects,
                        Reading *readings, size_t count, GError **error)
{
    const ProfileSource *source = (ProfileSource *)base;
    if (has_probes(source->profile))
        return read_probes(source, comparison, subjects, readings, count, error);
    const Metric *metric = profile_source_metric(source, comparison);
    if (!metric)
        return fail_for_metric(source->profile, comparison, error);

    g_autoptr(Membership) membership = membership_new(source->profile);
    g_autoptr(GHashTable) first_use = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree unsigned *sets = g_new(unsigned, count);
    for (unsigned i = 0; i < count; i++) {
        const unsigned *known = g_hash_table_lookup(first_use, subjects[i].name);
        sets[i] = known ? *known : i;
        g_hash_table_insert(first_use, (char *)subjects[i].name, &sets[i]);
        if (!known && !define_set(source, membership, subjects[i].name, i, error))
            return false;
    }
    return read_intervals(source, membership, metric, subjects, sets, readings, count, error) &&
           convert(source, comparison, metric->unit, readings, count, error);
}

/* A call from code that was inlined into the root is the root's own. */
static bool read_calls(Source *base, const char *root, Calls *calls, GError **error G_GNUC_UNUSED)
{
    const ProfileSource *source = (ProfileSource *)base;
    const Profile *profile = source->profile;
    g_autofree bool *is_root = g_new0(bool, profile->function_count + 1);
    g_autofree bool *is_callee = g_new0(bool, profile->function_count + 1);
    g_autofree bool *ends_in_root = g_new0(bool, profile->stack_count + 1);
    g_autoptr(GArray) roots = profile_source_find(source, root);
    for (unsigned i = 0; i < roots->len; i++)
        is_root[g_array_index(roots, unsigned, i)] = true;

    for (Id stack = 1; stack <= profile->stack_count; stack++) {
        Id parent = profile->stacks[stack].parent, frame = profile->stacks[stack].frame;
        bool in_root = ends_in_root[parent];
        bool called =
            parent && !frame_kind_is_cut(profile->frames[profile->stacks[parent].frame].kind);
        for (Id id = profile->first_site[frame]; id < profile->first_site[frame + 1]; id++) {
            const Site *site = &profile->sites[id];
            is_callee[site->function] |= in_root;
            calls->has_caller |= is_root[site->function] && (called || site->inlined) && !in_root;
            in_root = is_root[site->function] || (in_root && site->inlined);
        }
        ends_in_root[stack] = in_root;
    }
    for (Id function = 1; function <= profile->function_count; function++)
        if (is_callee[function])
            g_ptr_array_add(calls->callees, (char *)profile->functions[function].name);
    return true;
}

static double lost_share(const Profile *profile)
{
    double lost = (double)summary_of(profile).lost, kept = 0;
    const SampleRow *samples = experiment_rows(profile->experiment, TABLE_SAMPLE);
    for (Id id = 1; lost > 0 && id <= experiment_count(profile->experiment, TABLE_SAMPLE); id++)
        if (profile->events[samples[id].event].role <= ROLE_RUNNING)
            kept += samples[id].hits;
    return lost > 0 ? lost / (lost + kept) : 0;
}

ProfileSource *profile_source_new(Profile *profile, const Filter *filter, double mhz)
{
    ProfileSource *source = g_new(ProfileSource, 1);
    *source = (ProfileSource){
        .source = {.read = read_values, .calls = read_calls, .lost = lost_share(profile)},
        .profile = profile,
        .filter = *filter,
        .mhz = mhz > 0 ? mhz : profile->runs[1].mhz,
        .functions = name_index_new(),
    };
    for (Id function = 1; function <= profile->function_count; function++)
        name_index_add(source->functions, profile->functions[function].name, function);
    return source;
}

void profile_source_free(ProfileSource *source)
{
    name_index_free(source->functions);
    g_free(source);
}
