#include "analyze/model/internal.h"

#include <stdlib.h>

enum {
    MAX_AHEAD = 8, /* files that are being read while an earlier one is merged */
};

typedef struct {
    const char *path;
    GThread *thread;
    Experiment *experiment;
    GError *error;
} Reading;

/* Overlapping patterns, such as *.db run.*.db, would count a run twice in silence. */
static bool check_distinct(const char *const *paths, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
    for (; *paths; paths++) {
        char *real = realpath(*paths, NULL);
        if (real && !g_hash_table_add(seen, real))
            return error_usage(error, "%s is named twice, and would count twice", *paths);
    }
    return true;
}

static void *reading_run(void *data)
{
    Reading *reading = data;
    reading->experiment = experiment_read(reading->path, &reading->error);
    return NULL;
}

static void reading_start(Reading *reading, const char *path)
{
    reading->path = path;
    reading->thread = g_thread_try_new("read", reading_run, reading, NULL);
    if (!reading->thread)
        reading_run(reading);
}

static Experiment *reading_finish(Reading *reading, GError **error)
{
    if (reading->thread)
        g_thread_join(g_steal_pointer(&reading->thread));
    if (reading->error)
        g_propagate_error(error, g_steal_pointer(&reading->error));
    return g_steal_pointer(&reading->experiment);
}

static bool merge_files(Experiment *into, const char *const *paths, GError **error)
{
    size_t count = g_strv_length((char **)paths), ahead = MIN(g_get_num_processors(), MAX_AHEAD);
    g_autofree Reading *readings = g_new0(Reading, count);
    g_autoptr(Merger) merger = merger_new(into);
    bool merged = true;
    size_t started = 0;
    for (size_t i = 0; merged && i < count; i++) {
        for (; started < count && started <= i + ahead; started++)
            reading_start(&readings[started], paths[started]);
        g_info("reading %s", paths[i]);
        g_autoptr(Experiment) next = reading_finish(&readings[i], error);
        merged = next && merger_add(merger, next, error);
    }
    for (size_t i = 0; i < started; i++)
        experiment_free(reading_finish(&readings[i], NULL));
    return merged;
}

Experiment *experiments_read(const char *const *paths, GError **error)
{
    if (!check_distinct(paths, error))
        return NULL;
    g_autoptr(Experiment) all = experiment_read(paths[0], error);
    if (!all || (paths[1] && !merge_files(all, paths + 1, error)))
        return NULL;
    return g_steal_pointer(&all);
}
