/* --export firefox: the Firefox Profiler's processed format, which it upgrades as it loads.
 *
 * Unlike the Gecko format, this one gives a sample a weight, so the totals stay right. Each thread
 * has tables of its own, and a table is an object with an array for each column. */
#include "analyze/export/bulk.h"
#include "analyze/model/calltree.h"
#include "analyze/report.h"
#include "analyze/text.h"
#include "format/idmap.h"

#include <math.h>

typedef enum {
    CATEGORY_OTHER,
    CATEGORY_USER,
    CATEGORY_KERNEL,
    CATEGORY_JIT,
} Category;

/* The ids that one thread uses, and the rows that they have in its tables. */
typedef struct {
    GArray *ids;
    Id *rows; /* by id: its row + 1, or 0 */
} Subset;

/* What the reader calls a frame. It keeps the file with the function, so a line of any other file
 * counts as unknown, which is 0. */
typedef struct {
    Id function;
    uint32_t line;
} Place;

typedef struct {
    const Profile *profile;
    const Metric *metric, *cpu;
    const Place *all_places;
    const CallTree *tree; /* of places */
    int64_t origin;       /* when the first run began */
    Subset nodes, places, functions, objects;
    FILE *out;
} Exporter;

static Subset subset_of(Id count)
{
    return (Subset){g_array_new(false, false, sizeof(Id)), g_new0(Id, count + 1)};
}

static void subset_clear(Subset *subset)
{
    g_array_unref(subset->ids);
    g_free(subset->rows);
}

static Id subset_id(const Subset *subset, guint row)
{
    return g_array_index(subset->ids, Id, row);
}

/* -1 for id 0. */
static int64_t subset_row(const Subset *subset, Id id)
{
    return (int64_t)subset->rows[id] - 1;
}

static void subset_add(Subset *subset, Id id)
{
    if (id && !subset->rows[id])
        subset->rows[id] = g_array_append_val(subset->ids, id)->len;
}

static void subset_empty(Subset *subset)
{
    for (guint row = 0; row < subset->ids->len; row++)
        subset->rows[subset_id(subset, row)] = 0;
    g_array_set_size(subset->ids, 0);
}

static void put_integer(FILE *out, int64_t value)
{
    char text[DECIMAL_SIZE], *end = text + sizeof text;
    for (const char *digit = decimal_before(end, value); digit < end; digit++)
        putc_unlocked(*digit, out);
}

static void put_row(FILE *out, const Subset *subset, Id id)
{
    if (id)
        put_integer(out, subset_row(subset, id));
    else
        fputs("null", out);
}

/* Writes a column of `count` cells, each by a statement that may use `row`. */
#define put_column(out, name, count, statement)     \
    do {                                            \
        fputs(",\"" name "\":[", out);              \
        for (guint row = 0; row < (count); row++) { \
            if (row)                                \
                putc_unlocked(',', out);            \
            statement;                              \
        }                                           \
        putc_unlocked(']', out);                    \
    } while (0)

#define put_integers(out, name, count, value) \
    put_column(out, name, count, put_integer(out, (int64_t)(value)))
#define put_same(out, name, count, text) put_column(out, name, count, fputs_unlocked(text, out))

static void put_milliseconds(FILE *out, double nanoseconds)
{
    put_integer(out, llround(nanoseconds));
    fputs_unlocked("e-6", out);
}

static void put_text_member(FILE *out, const char *name, const char *text)
{
    fprintf(out, ",\"%s\":", name);
    text_write_json(out, text);
}

static void begin_table(FILE *out, const char *name, guint length)
{
    fprintf(out, ",\n\"%s\":{\"length\":%u", name, length);
}

static Category category_of(const Profile *profile, Id function)
{
    Id object = profile->functions[function].object;
    ObjectKind kind = profile->objects[object].kind;
    return !object                 ? CATEGORY_OTHER
           : kind == OBJECT_KERNEL ? CATEGORY_KERNEL
           : kind == OBJECT_JIT    ? CATEGORY_JIT
                                   : CATEGORY_USER;
}

/* Returns the place of each site, for the caller to free. */
static Id *places_find(const Profile *profile, GArray *places)
{
    g_auto(IdMap) ids = {0};
    Id *of_site = g_new0(Id, profile->site_count + 1);
    for (Id id = 1; id <= profile->site_count; id++) {
        const Site *site = &profile->sites[id];
        bool at_home = site->file == profile->functions[site->function].file;
        Place place = {site->function, at_home ? site->line : 0};
        of_site[id] = id_map_intern(&ids, id_pair(place.function, place.line));
        if (of_site[id] == places->len)
            g_array_append_val(places, place);
    }
    return of_site;
}

static const Place *exporter_place(const Exporter *exporter, guint row)
{
    return &exporter->all_places[subset_id(&exporter->places, row)];
}

/* A stack's row must come after its caller's. */
static void exporter_use_node(Exporter *exporter, Id node, GArray *missing)
{
    const CallNode *nodes = exporter->tree->nodes;
    g_array_set_size(missing, 0);
    for (; node && !exporter->nodes.rows[node]; node = nodes[node].parent)
        g_array_append_val(missing, node);
    for (guint i = missing->len; i-- > 0;) {
        node = g_array_index(missing, Id, i);
        subset_add(&exporter->nodes, node);
        subset_add(&exporter->places, nodes[node].function);
    }
}

static void exporter_put_samples(const Exporter *exporter, const GPtrArray *list, double start)
{
    FILE *out = exporter->out;
    const SampleRow *const *samples = (const SampleRow *const *)list->pdata;
    const Metric *metric = exporter->metric;
    const Id *nodes = exporter->tree->of_stack;
    guint count = list->len;
    begin_table(out, "samples", count);
    put_integers(out, "stack", count, subset_row(&exporter->nodes, nodes[samples[row]->stack]));
    put_column(out, "time", count, put_milliseconds(out, start + samples[row]->time));
    if (metric->unit == UNIT_COUNT)
        put_integers(out, "weight", count, llround(metric_value(metric, samples[row])));
    else
        put_column(out, "weight", count, put_milliseconds(out, metric_value(metric, samples[row])));
    put_text_member(out, "weightType", metric->unit == UNIT_COUNT ? "samples" : "tracing-ms");
    if (exporter->cpu)
        put_integers(out, "threadCPUDelta", count,
                     llround(metric_value(exporter->cpu, samples[row]) / 1e3));
    fputs("}", out);
}

static void exporter_put_stacks(const Exporter *exporter)
{
    FILE *out = exporter->out;
    const Subset *used = &exporter->nodes;
    const CallNode *nodes = exporter->tree->nodes;
    guint count = used->ids->len;
    begin_table(out, "stackTable", count);
    put_integers(out, "frame", count,
                 subset_row(&exporter->places, nodes[subset_id(used, row)].function));
    put_column(out, "prefix", count, put_row(out, used, nodes[subset_id(used, row)].parent));
    put_integers(out, "category", count,
                 category_of(exporter->profile,
                             exporter->all_places[nodes[subset_id(used, row)].function].function));
    put_same(out, "subcategory", count, "0");
    fputs("}", out);
}

static void put_line(FILE *out, uint32_t line)
{
    if (line)
        put_integer(out, line);
    else
        fputs("null", out);
}

static void exporter_put_frames(const Exporter *exporter)
{
    FILE *out = exporter->out;
    guint count = exporter->places.ids->len;
    begin_table(out, "frameTable", count);
    put_integers(out, "func", count,
                 subset_row(&exporter->functions, exporter_place(exporter, row)->function));
    put_integers(out, "category", count,
                 category_of(exporter->profile, exporter_place(exporter, row)->function));
    put_same(out, "subcategory", count, "0");
    put_same(out, "address", count, "-1");
    put_same(out, "inlineDepth", count, "0");
    put_same(out, "innerWindowID", count, "0");
    put_same(out, "nativeSymbol", count, "null");
    put_same(out, "implementation", count, "null");
    put_column(out, "line", count, put_line(out, exporter_place(exporter, row)->line));
    put_same(out, "column", count, "null");
    fputs("}", out);
}

static void exporter_put_functions(const Exporter *exporter)
{
    FILE *out = exporter->out;
    const Profile *profile = exporter->profile;
    const Subset *used = &exporter->functions;
    guint count = used->ids->len;
    begin_table(out, "funcTable", count);
    put_integers(out, "name", count, row);
    put_integers(out, "resource", count,
                 subset_row(&exporter->objects, profile->functions[subset_id(used, row)].object));
    put_same(out, "isJS", count, "false");
    put_same(out, "relevantForJS", count, "false");
    put_column(out, "fileName", count,
               *profile->functions[subset_id(used, row)].file ? put_integer(out, count + row)
                                                              : (void)fputs("null", out));
    put_same(out, "lineNumber", count, "null");
    put_same(out, "columnNumber", count, "null");
    fputs("}", out);
}

/* The strings are the names of the functions, then their files, then the names of the objects. */
static const char *exporter_string(const Exporter *exporter, guint row)
{
    guint count = exporter->functions.ids->len;
    if (row >= 2 * count)
        return profile_object_name(exporter->profile,
                                   subset_id(&exporter->objects, row - 2 * count));
    const Function *function =
        &exporter->profile->functions[subset_id(&exporter->functions, row % count)];
    return row < count ? function->name : function->file;
}

static void exporter_put_names(const Exporter *exporter)
{
    FILE *out = exporter->out;
    const Subset *objects = &exporter->objects;
    guint first = 2 * exporter->functions.ids->len, count = objects->ids->len;
    begin_table(out, "resourceTable", count);
    put_integers(out, "name", count, first + row);
    put_integers(out, "lib", count, subset_id(objects, row) - 1);
    put_same(out, "type", count, "1"); /* a library */
    put_same(out, "host", count, "null");
    fputs("}", out);
    put_column(out, "stringArray", first + count,
               text_write_json(out, exporter_string(exporter, row)));
}

static int by_time(const void *a, const void *b)
{
    int64_t x = (*(const SampleRow *const *)a)->time, y = (*(const SampleRow *const *)b)->time;
    return (x > y) - (x < y);
}

static void exporter_choose_rows(Exporter *exporter, const GPtrArray *samples)
{
    g_autoptr(GArray) missing = g_array_new(false, false, sizeof(Id));
    subset_empty(&exporter->nodes);
    subset_empty(&exporter->places);
    subset_empty(&exporter->functions);
    subset_empty(&exporter->objects);
    for (guint i = 0; i < samples->len; i++) {
        const SampleRow *sample = samples->pdata[i];
        exporter_use_node(exporter, exporter->tree->of_stack[sample->stack], missing);
    }
    for (guint row = 0; row < exporter->places.ids->len; row++) {
        Id function = exporter_place(exporter, row)->function;
        subset_add(&exporter->functions, function);
        subset_add(&exporter->objects, exporter->profile->functions[function].object);
    }
}

static void exporter_put_thread(Exporter *exporter, Id id, GPtrArray *samples)
{
    FILE *out = exporter->out;
    const Profile *profile = exporter->profile;
    const ThreadRow *thread = &profile->threads[id];
    const ProcessRow *process = &profile->processes[thread->process];
    Id run = profile_thread_run(profile, id);
    double start = (double)profile->runs[run].started - (double)exporter->origin;

    g_ptr_array_sort(samples, by_time);
    exporter_choose_rows(exporter, samples);

    /* The ids must be unique, although exec and other hosts reuse the kernel's. */
    fprintf(out, "{\"pid\":\"%d.%u\",\"tid\":\"%d.%u\",\"isMainThread\":%s", process->pid,
            thread->process, thread->tid, id, thread->tid == process->pid ? "true" : "false");
    put_text_member(out, "name", thread->name);
    put_text_member(out, "processName", process->name);
    fprintf(out,
            ",\"processType\":\"default\",\"processStartupTime\":%f,\"processShutdownTime\":null,"
            "\"registerTime\":%f,\"unregisterTime\":null,\"pausedRanges\":[],"
            "\"markers\":{\"length\":0,\"data\":[],\"name\":[],\"startTime\":[],\"endTime\":[],"
            "\"phase\":[],\"category\":[]},\"nativeSymbols\":{\"length\":0,\"libIndex\":[],"
            "\"address\":[],\"name\":[],\"functionSize\":[]}",
            start / 1e6, (start + (double)thread->started) / 1e6);
    exporter_put_samples(exporter, samples, start);
    exporter_put_stacks(exporter);
    exporter_put_frames(exporter);
    exporter_put_functions(exporter);
    exporter_put_names(exporter);
    fputs("}", out);
}

static void exporter_put_threads(Exporter *exporter)
{
    const Profile *profile = exporter->profile;
    g_autofree GPtrArray **of_thread = g_new0(GPtrArray *, profile->thread_count + 1);
    for (size_t i = 0; i < profile->sample_count; i++) {
        const SampleRow *sample = &profile->samples[i];
        if (!metric_value(exporter->metric, sample))
            continue;
        if (!of_thread[sample->thread])
            of_thread[sample->thread] = g_ptr_array_new();
        g_ptr_array_add(of_thread[sample->thread], (void *)sample);
    }
    const char *separator = "";
    fputs(",\"threads\":[", exporter->out);
    for (Id thread = 1; thread <= profile->thread_count; thread++) {
        g_autoptr(GPtrArray) samples = of_thread[thread];
        if (!samples)
            continue;
        fputs(separator, exporter->out);
        exporter_put_thread(exporter, thread, samples);
        separator = ",\n";
    }
    fputs("]", exporter->out);
}

static void put_library(FILE *out, const Profile *profile, Id object)
{
    fputs("{\"breakpadId\":\"\",\"arch\":\"\"", out);
    put_text_member(out, "name", profile_object_name(profile, object));
    put_text_member(out, "debugName", profile_object_name(profile, object));
    g_autofree char *path = g_utf8_make_valid(profile->objects[object].path, -1);
    put_text_member(out, "path", path);
    put_text_member(out, "debugPath", path);
    put_text_member(out, "codeId", profile->objects[object].identity);
    fputs("}", out);
}

static void exporter_put_header(const Exporter *exporter)
{
    FILE *out = exporter->out;
    const Profile *profile = exporter->profile;
    uint64_t period = exporter->cpu ? exporter->cpu->period : 0;
    fprintf(out,
            "{\"meta\":{\"preprocessedProfileVersion\":47,\"version\":27,\"processType\":0,"
            "\"stackwalk\":1,\"symbolicated\":true,\"usesOnlyOneStackType\":true,"
            "\"importedFrom\":\"recana\",\"markerSchema\":[],\"interval\":%f,\"startTime\":%f,"
            "\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"µs\"},"
            "\"categories\":["
            "{\"name\":\"Other\",\"color\":\"grey\",\"subcategories\":[\"Other\"]},"
            "{\"name\":\"User\",\"color\":\"yellow\",\"subcategories\":[\"Other\"]},"
            "{\"name\":\"Kernel\",\"color\":\"orange\",\"subcategories\":[\"Other\"]},"
            "{\"name\":\"JIT\",\"color\":\"green\",\"subcategories\":[\"Other\"]}]",
            period ? (double)period / 1e6 : 1, (double)exporter->origin / 1e6);
    put_text_member(out, "product", profile->runs[1].command);
    fputs("}", out);
    put_column(out, "libs", profile->object_count, put_library(out, profile, row + 1));
}

static bool export_firefox(Request *request, GError **error)
{
    const Profile *profile = request->profile;
    const Metric *metric = request_metric(request, error);
    if (!metric)
        return false;
    g_autoptr(GArray) places = g_array_set_size(g_array_new(false, true, sizeof(Place)), 1);
    g_autofree Id *of_site = places_find(profile, places);
    g_autoptr(CallTree) tree = call_tree_new_by(profile, of_site);
    Exporter exporter = {
        .profile = profile,
        .metric = metric,
        .cpu = profile_metric(profile, "cpu", NULL),
        .all_places = (const Place *)places->data,
        .tree = tree,
        .origin = INT64_MAX,
        .nodes = subset_of(tree->count),
        .places = subset_of(places->len),
        .functions = subset_of(profile->function_count),
        .objects = subset_of(profile->object_count),
        .out = request_stream(request),
    };
    for (Id run = 1; run <= profile->run_count; run++)
        exporter.origin = MIN(exporter.origin, profile->runs[run].started);
    exporter_put_header(&exporter);
    exporter_put_threads(&exporter);
    fputs("}\n", exporter.out);
    subset_clear(&exporter.nodes);
    subset_clear(&exporter.places);
    subset_clear(&exporter.functions);
    subset_clear(&exporter.objects);
    return true;
}

const Report firefox_export = {
    .option = {"firefox", NULL, "For the Firefox Profiler"},
    .flags = REPORT_EXPORT | REPORT_LINES,
    .run = export_firefox,
};
