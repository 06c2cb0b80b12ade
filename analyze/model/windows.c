#include "analyze/model/windows.h"

#include "format/nearest.h"

#include <math.h>

#define MAX_SECONDS 1e9

bool range_parse(const char *text, uint64_t *low, uint64_t *high)
{
    g_auto(GStrv) ends = g_strsplit(text, "-", 2);
    guint64 first, last;
    if (!ends[0] || !g_ascii_string_to_unsigned(ends[0], 10, 0, G_MAXUINT64, &first, NULL) ||
        !g_ascii_string_to_unsigned(ends[1] ? ends[1] : ends[0], 10, first, G_MAXUINT64, &last,
                                    NULL))
        return false;
    *low = first;
    *high = last;
    return true;
}

static const MarkRow *mark_at(const GPtrArray *marks, guint index)
{
    return marks->pdata[index];
}

static bool no_such_mark(const Profile *profile, const char *option, const char *item,
                         GError **error)
{
    const MarkRow *marks = experiment_rows(profile->experiment, TABLE_MARK);
    g_auto(Nearest) nearest;
    nearest_init(&nearest, item);
    for (Id id = 1; id <= experiment_count(profile->experiment, TABLE_MARK); id++)
        nearest_offer(&nearest, marks[id].label);
    g_autofree char *hint = nearest_hint(&nearest);
    return error_usage(error, "%s: the experiment has no mark or interval \"%s\"%s", option, item,
                       *hint ? hint : "; --marks lists them");
}

/* Moves `time` to the given seconds, or to the first mark of this label that is after `after`. */
static bool find_time(const char *text, const GPtrArray *marks, int64_t after, int64_t *time)
{
    if (!*text)
        return true;
    char *end;
    double seconds = g_ascii_strtod(text, &end);
    if (end > text && (!*end || g_str_equal(end, "s")) && fabs(seconds) < MAX_SECONDS) {
        *time = llround(seconds * 1e9);
        return true;
    }
    for (guint i = 0; i < marks->len; i++) {
        if (mark_at(marks, i)->time > after && g_str_equal(mark_at(marks, i)->label, text)) {
            *time = mark_at(marks, i)->time;
            return true;
        }
    }
    return false;
}

/* Leaves no time within the limits in a run that lacks one of the marks, and names that mark. */
static const char *find_limits(char **ends, const GPtrArray *marks, Window *limits)
{
    const char *missing = NULL;
    if (!find_time(ends[0], marks, INT64_MIN, &limits->from))
        missing = ends[0];
    else if (!find_time(ends[1], marks, limits->from, &limits->to))
        missing = ends[1];
    if (missing)
        *limits = (Window){0};
    return missing;
}

/* Notes in `used` which items name the interval. */
static bool interval_is_listed(char **items, bool *used, const GPtrArray *marks, guint index)
{
    bool listed = false;
    for (size_t i = 0; items[i]; i++) {
        uint64_t low, high;
        if (range_parse(items[i], &low, &high)
                ? low <= index + 1 && index + 1 <= high
                : index < marks->len && g_str_equal(mark_at(marks, index)->label, items[i]))
            listed = used[i] = true;
    }
    return listed;
}

static GArray *run_windows(Window limits, char **items, bool *used, const GPtrArray *marks)
{
    GArray *windows = g_array_new(FALSE, FALSE, sizeof(Window));
    if (!items)
        return g_array_append_val(windows, limits);
    for (guint i = 0; i <= marks->len; i++) {
        Window window = {i ? MAX(limits.from, mark_at(marks, i - 1)->time) : limits.from,
                         i < marks->len ? MIN(limits.to, mark_at(marks, i)->time) : limits.to};
        if (interval_is_listed(items, used, marks, i) && window.from < window.to)
            g_array_append_val(windows, window);
    }
    return windows;
}

static bool add_windows(const Profile *profile, char **ends, char **items, GPtrArray *by_run,
                        GError **error)
{
    g_autofree bool *used = g_new0(bool, items ? g_strv_length(items) : 0);
    const char *missing = NULL;
    Id runs_missing = 0;
    for (Id run = 1; run <= profile->run_count; run++) {
        g_autoptr(GPtrArray) marks = profile_marks(profile, run);
        Window limits = {INT64_MIN, INT64_MAX};
        missing = find_limits(ends, marks, &limits);
        runs_missing += missing != NULL;
        if (limits.from > limits.to)
            return error_usage(error, "--time ends before it begins");
        g_ptr_array_add(by_run, run_windows(limits, items, used, marks));
    }
    if (missing && runs_missing == profile->run_count)
        return no_such_mark(profile, "--time", missing, error);
    for (size_t i = 0; items && items[i]; i++)
        if (!used[i])
            return no_such_mark(profile, "--interval", items[i], error);
    return true;
}

GPtrArray *windows_new(const Profile *profile, const Filter *filter, GError **error)
{
    g_auto(GStrv) ends = g_strsplit(filter->time ? filter->time : ",", ",", -1);
    if (g_strv_length(ends) != 2) {
        (void)error_usage(error, "--time takes FROM,TO in seconds, as in 0.5,2 or 1, or ,3");
        return NULL;
    }
    g_auto(GStrv) items = filter->interval ? g_strsplit(filter->interval, ",", -1) : NULL;
    g_autoptr(GPtrArray) by_run = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_ptr_array_add(by_run, g_array_new(FALSE, FALSE, sizeof(Window)));
    return add_windows(profile, ends, items, by_run, error) ? g_steal_pointer(&by_run) : NULL;
}

/* A sample saw its stack at one instant; a wait, or time placed without a sample, lasted. */
static bool has_extent(const Profile *profile, const SampleRow *sample)
{
    EventRole role = profile->events[sample->event].role;
    return sample->weight > 0 && (role > ROLE_RUNNING || (role == ROLE_RUNNING && !sample->hits));
}

static guint first_window_reaching(const GArray *windows, int64_t time)
{
    guint low = 0, high = windows->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(windows, Window, middle).to < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void windows_clip(const GArray *windows, const Profile *profile, const SampleRow *sample,
                  GArray *selection)
{
    bool extent = has_extent(profile, sample);
    int64_t start = sample->time - (extent ? sample->weight : 1);
    for (guint i = first_window_reaching(windows, start + 1); i < windows->len; i++) {
        Window window = g_array_index(windows, Window, i);
        if (window.from >= sample->time || window.from == window.to)
            break;
        SampleRow part = *sample;
        if (extent) {
            part.time = MIN(sample->time, window.to);
            part.weight = part.time - MAX(start, window.from);
            part.hits = part.time == sample->time ? sample->hits : 0;
        }
        g_array_append_val(selection, part);
    }
}
