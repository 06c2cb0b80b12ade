/* --export table: a CSV row for each sample that says everything about it, for a database. */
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

/* The fields that all samples of a thread share, as text. */
typedef struct {
    Id run;
    char *run_name, *from_host_to_thread;
} ThreadFields;

static void put_field(FILE *out, const char *text, char separator)
{
    text_write_csv(out, text);
    putc_unlocked(separator, out);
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

static void thread_fields_init(ThreadFields *fields, const Profile *profile, Id id)
{
    const ThreadRow *thread = &profile->threads[id];
    const ProcessRow *process = &profile->processes[thread->process];
    fields->run = profile_thread_run(profile, id);
    const RunRow *run = &profile->runs[fields->run];
    fields->run_name = run_name(run);

    int64_t started = run->started / 1000000000;
    g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc(started);
    g_autofree char *night = g_date_time_format(date, "%F");
    size_t size;
    FILE *out = open_memstream(&fields->from_host_to_thread, &size);
    put_field(out, run->host, ',');
    fprintf(out, "%d,%s,%" PRId64 ",", run->rank, night, started);
    put_field(out, process->name, ',');
    fprintf(out, "%d,%d,", process->pid, thread->tid);
    text_write_csv(out, thread->name);
    fclose(out);
}

static void put_sample(FILE *out, const Profile *profile, const SampleRow *sample,
                       const ThreadFields *fields, size_t number)
{
    const EventRow *event = &profile->events[sample->event];
    bool state = event->role >= ROLE_RUNNING;
    int64_t microseconds = MAX(sample->time, 0) / 1000;
    fprintf(out, "%s,%zu,%s,%u,%" PRId64 ".%06" PRId64 ",", fields->run_name, number,
            fields->from_host_to_thread, sample->cpu, microseconds / 1000000,
            microseconds % 1000000);
    put_field(out, state ? STATE_NAMES[event->role] : event->name, ',');
    fprintf(out, "%lld,%" PRId64 ",", llround((double)sample->weight * event->scale),
            state ? sample->weight : 0);
    Id leaf = profile->sites[profile_leaf_site(profile, sample->stack)].function;
    put_field(out, profile->functions[leaf].name, ',');
    put_field(out, profile->functions[leaf].object_name, ',');
}

static bool export_table(Request *request, GError **error G_GNUC_UNUSED)
{
    const Profile *profile = request->profile;
    FILE *out = request_stream(request);
    g_auto(Folding) folding;
    folding_init(&folding, profile);
    g_autofree ThreadFields *threads = g_new0(ThreadFields, profile->thread_count + 1);
    g_autofree size_t *written = g_new0(size_t, profile->run_count + 1);

    fputs(HEADER, out);
    for (size_t i = 0; i < profile->sample_count && !ferror(out); i++) {
        const SampleRow *sample = &profile->samples[i];
        ThreadFields *fields = &threads[sample->thread];
        if (!fields->run)
            thread_fields_init(fields, profile, sample->thread);
        put_sample(out, profile, sample, fields, ++written[fields->run]);
        put_field(out, folding_text(&folding, folding.tree->of_stack[sample->stack]), '\n');
    }
    for (Id thread = 1; thread <= profile->thread_count; thread++) {
        g_free(threads[thread].run_name);
        free(threads[thread].from_host_to_thread);
    }
    return true;
}

const Report table_export = {
    .option = {"table", NULL, "A CSV row for each sample, for a database"},
    .flags = REPORT_EXPORT,
    .run = export_table,
};
