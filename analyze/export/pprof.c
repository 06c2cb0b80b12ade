/* --export pprof: a gzipped protocol buffer with every metric, for pprof, Pyroscope and Parca.
 *
 * Messages that follow each other merge into one, so each sample, location and string is packed as
 * a profile of its own, and no tree of messages is ever built. */
#include "analyze/export/bulk.h"
#include "analyze/export/pprof.pb-c.h"
#include "analyze/report.h"
#include "format/idmap.h"

#include <libdeflate.h>
#include <math.h>
#include <unistd.h>

enum {
    LABELS = 4
};

typedef struct {
    const Profile *profile;
    GPtrArray *metrics;
    GHashTable *strings;
    GString *packed;
} Exporter;

static void exporter_put(Exporter *exporter, const Pprof__Profile *part)
{
    size_t used = exporter->packed->len;
    g_string_set_size(exporter->packed, used + pprof__profile__get_packed_size(part));
    pprof__profile__pack(part, (uint8_t *)exporter->packed->str + used);
}

/* Adds one element to a repeated field of the profile. */
#define exporter_add(exporter, field, element)      \
    do {                                            \
        Pprof__Profile part = PPROF__PROFILE__INIT; \
        __typeof__(*part.field) only = (element);   \
        part.n_##field = 1;                         \
        part.field = &only;                         \
        exporter_put(exporter, &part);              \
    } while (0)

static int64_t exporter_string(Exporter *exporter, const char *text)
{
    void *index;
    if (!g_hash_table_lookup_extended(exporter->strings, text, NULL, &index)) {
        index = GUINT_TO_POINTER(g_hash_table_size(exporter->strings));
        g_hash_table_insert(exporter->strings, g_strdup(text), index);
        exporter_add(exporter, strings, (char *)text);
    }
    return GPOINTER_TO_UINT(index);
}

static Pprof__Measure exporter_measure(Exporter *exporter, const Metric *metric)
{
    Pprof__Measure measure = PPROF__MEASURE__INIT;
    measure.name = exporter_string(exporter, metric->name);
    measure.unit = exporter_string(exporter, metric->unit == UNIT_COUNT ? "count" : "nanoseconds");
    return measure;
}

static void exporter_put_header(Exporter *exporter, const Metric *chosen)
{
    const Profile *profile = exporter->profile;
    exporter_string(exporter, "");
    for (guint i = 0; i < exporter->metrics->len; i++) {
        Pprof__Measure measure = exporter_measure(exporter, exporter->metrics->pdata[i]);
        exporter_add(exporter, measures, &measure);
    }
    exporter_add(exporter, comments, exporter_string(exporter, profile->runs[1].command));

    Pprof__Measure measure = exporter_measure(exporter, chosen);
    Pprof__Profile header = PPROF__PROFILE__INIT;
    header.started = profile->runs[1].started;
    for (Id run = 1; run <= profile->run_count; run++)
        header.duration = MAX(header.duration, profile->runs[run].duration);
    header.period_measure = &measure;
    header.period = (int64_t)chosen->period;
    header.default_measure = measure.name;
    exporter_put(exporter, &header);
}

/* The flags keep pprof from looking for the binary, which may have been rebuilt. */
static void exporter_put_mapping(Exporter *exporter, Id id)
{
    const ObjectRow *object = &exporter->profile->objects[id];
    g_autofree char *path = g_utf8_make_valid(object->path, -1); /* as protocol buffers demand */
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = id;
    mapping.limit = UINT64_MAX;
    mapping.path = exporter_string(exporter, path);
    mapping.build_id = exporter_string(exporter, object->identity);
    mapping.has_functions = mapping.has_files = true;
    mapping.has_lines = mapping.has_inlined_calls = true;
    exporter_add(exporter, mappings, &mapping);
}

static bool is_program(const Profile *profile, Id object)
{
    return profile->objects[object].kind == OBJECT_ELF &&
           !strstr(profile_object_name(profile, object), ".so");
}

/* Readers take the first mapping for the program. */
static void exporter_put_mappings(Exporter *exporter)
{
    for (int programs = true; programs >= false; programs--)
        for (Id id = 1; id <= exporter->profile->object_count; id++)
            if (is_program(exporter->profile, id) == programs)
                exporter_put_mapping(exporter, id);
}

/* pprof keeps the file with the function and not with the line. */
static Id exporter_function(Exporter *exporter, const Site *site, IdMap *ids)
{
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.file = exporter_string(exporter, site->file);
    size_t known = ids->used;
    function.id = id_map_intern(ids, id_pair(site->function, function.file));
    if (function.id > known) {
        function.name =
            exporter_string(exporter, exporter->profile->functions[site->function].name);
        exporter_add(exporter, functions, &function);
    }
    return function.id;
}

static void exporter_put_locations(Exporter *exporter)
{
    const Profile *profile = exporter->profile;
    g_auto(IdMap) functions = {0};
    for (Id frame = 1; frame <= profile->frame_count; frame++) {
        Id end = profile->first_site[frame + 1], count = end - profile->first_site[frame];
        g_autofree Pprof__Line *lines = g_new(Pprof__Line, count);
        g_autofree Pprof__Line **list = g_new(Pprof__Line *, count);
        for (Id i = 0; i < count; i++) {
            const Site *site = &profile->sites[end - 1 - i];
            pprof__line__init(list[i] = &lines[i]);
            lines[i].function = exporter_function(exporter, site, &functions);
            lines[i].number = site->line;
        }
        Pprof__Location location = PPROF__LOCATION__INIT;
        location.id = frame;
        location.mapping = profile->frames[frame].object;
        location.address = frame_row_site(&profile->frames[frame]);
        location.n_lines = count;
        location.lines = list;
        exporter_add(exporter, locations, &location);
    }
}

typedef struct {
    Pprof__Label labels[LABELS], *list[LABELS];
    size_t count;
} Labels;

static void labels_add(Labels *labels, Exporter *exporter, const char *key, const char *text)
{
    Pprof__Label *label = &labels->labels[labels->count];
    pprof__label__init(labels->list[labels->count++] = label);
    label->key = exporter_string(exporter, key);
    label->text = exporter_string(exporter, text);
}

static void labels_init(Labels *labels, Exporter *exporter, Id thread)
{
    const Profile *profile = exporter->profile;
    const ThreadRow *row = &profile->threads[thread];
    labels_add(labels, exporter, "thread", row->name);
    labels_add(labels, exporter, "process", profile->processes[row->process].name);
    if (profile->run_count > 1) {
        Id run = profile_thread_run(profile, thread);
        g_autofree char *rank = g_strdup_printf("%d", profile_rank(profile, run));
        labels_add(labels, exporter, "host", profile->runs[run].host);
        labels_add(labels, exporter, "rank", rank);
    }
}

/* The samples of one stack in one thread. */
typedef struct {
    Id stack, thread;
    double values[];
} Group;

static Group *group_at(GArray *groups, size_t index)
{
    return (Group *)(groups->data + g_array_get_element_size(groups) * index);
}

static GArray *exporter_group_samples(const Exporter *exporter)
{
    const Profile *profile = exporter->profile;
    size_t size = sizeof(Group) + exporter->metrics->len * sizeof(double);
    GArray *groups = g_array_new(false, true, size);
    g_autofree Id *first = g_new0(Id, profile->stack_count + 1); /* most stacks have one thread */
    g_auto(IdMap) others = {0};
    for (size_t i = 0; i < profile->sample_count; i++) {
        const SampleRow *sample = &profile->samples[i];
        Id *id = &first[sample->stack];
        if (*id && group_at(groups, *id - 1)->thread != sample->thread)
            id = id_map_slot(&others, id_pair(sample->stack, sample->thread));
        if (!*id)
            *id = g_array_set_size(groups, groups->len + 1)->len;
        Group *group = group_at(groups, *id - 1);
        group->stack = sample->stack;
        group->thread = sample->thread;
        for (guint m = 0; m < exporter->metrics->len; m++)
            group->values[m] += metric_value(exporter->metrics->pdata[m], sample);
    }
    return groups;
}

static void exporter_put_samples(Exporter *exporter)
{
    const Profile *profile = exporter->profile;
    g_autoptr(GArray) groups = exporter_group_samples(exporter);
    g_autofree Labels *labels = g_new0(Labels, profile->thread_count + 1);
    g_autofree uint64_t *frames = g_new(uint64_t, EXPERIMENT_MAX_DEPTH);
    g_autofree int64_t *values = g_new(int64_t, exporter->metrics->len);
    Scout scout = {0};
    for (guint i = 0; i < groups->len; i++) {
        if (i + SCOUT_LEAD < groups->len)
            scout_send(&scout, profile->stacks, group_at(groups, i + SCOUT_LEAD)->stack);
        const Group *group = group_at(groups, i);
        Pprof__Sample sample = PPROF__SAMPLE__INIT;
        sample.locations = frames;
        for (Id stack = group->stack; stack; stack = profile->stacks[stack].parent)
            frames[sample.n_locations++] = profile->stacks[stack].frame;
        sample.values = values;
        for (guint m = 0; m < exporter->metrics->len; m++)
            values[sample.n_values++] = llround(group->values[m]);
        if (!labels[group->thread].count)
            labels_init(&labels[group->thread], exporter, group->thread);
        sample.labels = labels[group->thread].list;
        sample.n_labels = labels[group->thread].count;
        exporter_add(exporter, samples, &sample);
    }
}

static bool write_gzip(const GString *bytes, FILE *out, GError **error)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(1);
    if (!compressor)
        return error_fail(error, "there is no memory to compress the profile");
    size_t room = libdeflate_gzip_compress_bound(compressor, bytes->len);
    g_autofree void *gzip = g_malloc(room);
    fwrite(gzip, 1, libdeflate_gzip_compress(compressor, bytes->str, bytes->len, gzip, room), out);
    libdeflate_free_compressor(compressor);
    return true;
}

static bool export_pprof(Request *request, GError **error)
{
    const Metric *metric = request_metric(request, error);
    if (!metric)
        return false;
    if (isatty(fileno(request_stream(request))))
        return error_usage(error, "a pprof profile is binary; name a file with -o");

    g_autoptr(GHashTable) strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) packed = g_string_new("");
    Exporter exporter = {
        .profile = request->profile,
        .metrics = request->profile->metrics,
        .strings = strings,
        .packed = packed,
    };
    exporter_put_header(&exporter, metric);
    exporter_put_mappings(&exporter);
    exporter_put_locations(&exporter);
    exporter_put_samples(&exporter);
    return write_gzip(packed, request_stream(request), error);
}

const Report pprof_export = {
    .option = {"pprof", NULL, "For pprof, speedscope, Pyroscope and Parca"},
    .flags = REPORT_EXPORT | REPORT_LINES,
    .run = export_pprof,
};
