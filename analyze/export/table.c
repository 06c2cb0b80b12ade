/* --export table: a CSV row for each sample that says everything about it, for a database. */
#include "analyze/export/bulk.h"
#include "analyze/export/folded.h"
#include "analyze/report.h"
#include "analyze/text.h"

#include <inttypes.h>
#include <math.h>

#define HEADER                                                                              \
    "run,sample,host,rank,night,started,program,pid,tid,thread,cpu,time,event,weight,wall," \
    "function,object,stack\n"

static const char *const STATE_NAMES[] = {
    [ROLE_RUNNING] = "cpu",
    [ROLE_RUNNABLE] = "runnable",
    [ROLE_BLOCKED] = "blocked",
    [ROLE_LOCK] = "lock",
};

/* Fields that many rows share are spelled once, on first use, each with its comma. */
typedef struct {
    const Profile *profile;
    Folding folding;
    GStringChunk *kept;
    const char **runs, **threads, **events, **functions; /* by id */
    int64_t *rows_of_run;
    GString *text;
} Exporter;

static void append_csv(GString *to, const char *text)
{
    g_autofree char *field = NULL;
    size_t size;
    FILE *out = open_memstream(&field, &size);
    text_write_csv(out, text);
    fclose(out);
    g_string_append(to, field);
}

/* Every name of a stack is guarded as a field is, for a spreadsheet may split at semicolons. The
 * stack as a whole has the quotes. */
static void escape_in_stack(GString *name)
{
    g_autofree char *plain = g_strdup(name->str);
    append_csv(g_string_truncate(name, 0), plain);
    if (name->str[0] == '"')
        g_string_erase(g_string_truncate(name, name->len - 1), 0, 1);
}

/* `fields` ends with NULL. */
static const char *exporter_keep(Exporter *exporter, const char *const *fields)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (; *fields; fields++) {
        append_csv(text, *fields);
        g_string_append_c(text, ',');
    }
    return g_string_chunk_insert(exporter->kept, text->str);
}

/* The same for every copy of an experiment, and different for every other run. */
static char *run_name(const RunRow *run)
{
    enum {
        DIGITS = 16
    };
    g_autofree char *facts =
        g_strdup_printf("%s %d %" PRId64 " %s", run->host, run->rank, run->started, run->command);
    char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, facts, -1);
    digest[0] = 'r'; /* or a spreadsheet might read a number */
    digest[DIGITS] = '\0';
    return digest;
}

static const char *exporter_spell_run(Exporter *exporter, Id id)
{
    g_autofree char *name = run_name(&exporter->profile->runs[id]);
    return exporter_keep(exporter, (const char *[]){name, NULL});
}

static const char *exporter_spell_thread(Exporter *exporter, Id id)
{
    const Profile *profile = exporter->profile;
    const ThreadRow *thread = &profile->threads[id];
    const ProcessRow *process = &profile->processes[thread->process];
    const RunRow *run = &profile->runs[profile_thread_run(profile, id)];
    int64_t started = run->started / 1000000000;
    g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc(started);
    g_autofree char *night = g_date_time_format(date, "%F");

    g_autoptr(GString) text = g_string_new(NULL);
    append_csv(text, run->host);
    g_string_append_printf(text, ",%d,%s,%" PRId64 ",", run->rank, night, started);
    append_csv(text, process->name);
    g_string_append_printf(text, ",%d,%d,", process->pid, thread->tid);
    append_csv(text, thread->name);
    return g_string_chunk_insert(exporter->kept, g_string_append_c(text, ',')->str);
}

static const char *exporter_spell_event(Exporter *exporter, Id id)
{
    const EventRow *event = &exporter->profile->events[id];
    const char *name = event->role >= ROLE_RUNNING ? STATE_NAMES[event->role] : event->name;
    return exporter_keep(exporter, (const char *[]){name, NULL});
}

static const char *exporter_spell_function(Exporter *exporter, Id id)
{
    const Function *function = &exporter->profile->functions[id];
    return exporter_keep(exporter, (const char *[]){function->name, function->object_name, NULL});
}

static void exporter_put_shared(Exporter *exporter, const char **known, Id id,
                                const char *(*spell)(Exporter *, Id))
{
    if (!known[id])
        known[id] = spell(exporter, id);
    g_string_append(exporter->text, known[id]);
}

static void append_seconds(GString *text, int64_t nanoseconds)
{
    /* A leading 1 keeps the fraction's zeros, and then makes way for the point. */
    int64_t microseconds = MAX(nanoseconds, 0) / 1000;
    bulk_append_number(text, microseconds / 1000000, '.');
    size_t point = text->len - 1;
    bulk_append_number(g_string_truncate(text, point), 1000000 + microseconds % 1000000, ',');
    text->str[point] = '.';
}

static void exporter_put_sample(Exporter *exporter, const SampleRow *sample)
{
    const EventRow *event = &exporter->profile->events[sample->event];
    const CallTree *tree = exporter->folding.tree;
    Id run = profile_thread_run(exporter->profile, sample->thread);
    Id node = tree->of_stack[sample->stack];
    GString *text = exporter->text;
    exporter_put_shared(exporter, exporter->runs, run, exporter_spell_run);
    bulk_append_number(text, ++exporter->rows_of_run[run], ',');
    exporter_put_shared(exporter, exporter->threads, sample->thread, exporter_spell_thread);
    bulk_append_number(text, sample->cpu, ',');
    append_seconds(text, sample->time);
    exporter_put_shared(exporter, exporter->events, sample->event, exporter_spell_event);
    bulk_append_number(text, llround((double)sample->weight * event->scale), ',');
    bulk_append_number(text, event->role >= ROLE_RUNNING ? sample->weight : 0, ',');
    exporter_put_shared(exporter, exporter->functions, tree->nodes[node].function,
                        exporter_spell_function);
    folding_append(&exporter->folding, node, '"', g_string_append_c(text, '"'));
    g_string_append_c(text, '\n');
}

static void exporter_clear(Exporter *exporter)
{
    folding_clear(&exporter->folding);
    g_string_chunk_free(exporter->kept);
    g_free(exporter->runs);
    g_free(exporter->threads);
    g_free(exporter->events);
    g_free(exporter->functions);
    g_free(exporter->rows_of_run);
    g_string_free(exporter->text, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Exporter, exporter_clear)

static bool export_table(Request *request, GError **error)
{
    const Profile *profile = request->profile;
    if (!request_metric(request, error)) /* it refuses an experiment of counts alone */
        return false;
    g_auto(Exporter) exporter = {
        .profile = profile,
        .kept = g_string_chunk_new(BULK_CHUNK),
        .runs = g_new0(const char *, profile->run_count + 1),
        .threads = g_new0(const char *, profile->thread_count + 1),
        .events = g_new0(const char *, profile->event_count + 1),
        .functions = g_new0(const char *, profile->function_count + 1),
        .rows_of_run = g_new0(int64_t, profile->run_count + 1),
        .text = g_string_new(HEADER),
    };
    folding_init(&exporter.folding, profile, escape_in_stack);
    const CallTree *tree = exporter.folding.tree;
    FILE *out = request_stream(request);
    Scout scout = {0};
    for (size_t i = 0; i < profile->sample_count && !ferror(out); i++) {
        if (i + SCOUT_LEAD < profile->sample_count)
            scout_send(&scout, tree->nodes, tree->of_stack[profile->samples[i + SCOUT_LEAD].stack]);
        exporter_put_sample(&exporter, &profile->samples[i]);
        bulk_write(exporter.text, BULK_CHUNK, out);
    }
    bulk_write(exporter.text, 0, out);
    return true;
}

const Report table_export = {
    .option = {"table", NULL, "A CSV row for each sample, for a database"},
    .flags = REPORT_EXPORT,
    .run = export_table,
};
