/* --counters: what each event counted, in all, in each thread or in each interval. */
#include "analyze/report.h"
#include "format/counts.h"

#include <math.h>

typedef enum {
    BY_RUN,
    BY_THREAD,
    BY_INTERVAL,
} View;

/* An event's counts within one row of the view: summed over experiments, averaged over repeats. */
typedef struct {
    const char *name;
    const CounterRow *first;
    double value, enabled, running;
    bool counted, user_only;
    Spread spread; /* of the repeats before `repeat` */
    uint32_t repeat;
    double in_repeat;
} Line;

/* The lines of one thread, of one interval, or of everything. */
typedef struct {
    Id run, thread;
    int64_t time;
    GArray *lines;
} Group;

typedef struct {
    const Profile *profile;
    View view;
    bool from_threads;  /* a filter picks threads, so totals are their sums */
    const char **names; /* by event; NULL for one that is not shown */
    double *repeats;    /* by run */
    GPtrArray *groups;
    Group **of_thread;
} Sheet;

static void group_free(void *data)
{
    Group *group = data;
    g_array_unref(group->lines);
    g_free(group);
}

static void sheet_clear(Sheet *sheet)
{
    g_free(sheet->names);
    g_free(sheet->repeats);
    g_free(sheet->of_thread);
    g_ptr_array_unref(sheet->groups);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sheet, sheet_clear)

static Id run_of(const Sheet *sheet, Id event)
{
    return experiment_run_of(sheet->profile->experiment, TABLE_EVENT, event);
}

/* A sampled run counts its clock and its switches unasked. Where the user has asked for an event of
 * the same name, that one comes later and replaces them. */
static void name_events(Sheet *sheet)
{
    const Profile *profile = sheet->profile;
    g_autoptr(GHashTable) latest = g_hash_table_new(g_str_hash, g_str_equal);
    for (Id id = 1; id <= profile->event_count; id++) {
        const EventRow *event = &profile->events[id];
        sheet->names[id] = event->role == ROLE_RUNNING ? "task-clock" : event->name;
        Id earlier = GPOINTER_TO_UINT(g_hash_table_lookup(latest, sheet->names[id]));
        g_hash_table_insert(latest, (char *)sheet->names[id], GUINT_TO_POINTER(id));
        if (earlier && run_of(sheet, earlier) == run_of(sheet, id))
            sheet->names[earlier] = NULL;
    }
}

static Group *add_group(Sheet *sheet, Group key)
{
    key.lines = g_array_new(false, false, sizeof(Line));
    Group *group = g_memdup2(&key, sizeof key);
    g_ptr_array_add(sheet->groups, group);
    return group;
}

static Group *group_of(Sheet *sheet, const CounterRow *row)
{
    Id run = run_of(sheet, row->event);
    if (sheet->view == BY_THREAD) {
        Group **group = &sheet->of_thread[row->thread];
        return *group ?: (*group = add_group(sheet, (Group){.run = run, .thread = row->thread}));
    }
    Group *last = sheet->groups->len ? sheet->groups->pdata[sheet->groups->len - 1] : NULL;
    if (last && (sheet->view == BY_RUN || (last->run == run && last->time == row->time)))
        return last;
    return add_group(sheet, (Group){.run = run, .time = row->time});
}

static Line *line_of(Group *group, const char *name, const CounterRow *row)
{
    for (guint i = 0; i < group->lines->len; i++)
        if (g_str_equal(g_array_index(group->lines, Line, i).name, name))
            return &g_array_index(group->lines, Line, i);
    Line line = {.name = name, .first = row, .repeat = row->repeat};
    g_array_append_val(group->lines, line);
    return &g_array_index(group->lines, Line, group->lines->len - 1);
}

static void line_add(Line *line, const CounterRow *row, double weight)
{
    if (row->repeat != line->repeat) {
        spread_add(&line->spread, line->in_repeat);
        line->repeat = row->repeat;
        line->in_repeat = 0;
    }
    double estimate = counter_estimate(row);
    line->enabled += weight * (double)row->enabled;
    line->running += weight * (double)row->running;
    line->user_only |= row->user_only;
    if (!isnan(estimate)) {
        line->counted = true;
        line->value += weight * estimate;
        line->in_repeat += estimate;
    }
}

static bool is_shown(const Sheet *sheet, const CounterRow *row)
{
    if (!sheet->names[row->event] || (row->time != 0) != (sheet->view == BY_INTERVAL))
        return false;
    if (row->thread)
        return (sheet->view == BY_THREAD || sheet->from_threads) &&
               profile_selects_thread(sheet->profile, row->thread);
    return sheet->view != BY_THREAD && !sheet->from_threads &&
           profile_selects_run(sheet->profile, run_of(sheet, row->event));
}

/* Threads that still ran at the end, or whose reports were lost, have no counts of their own. */
static void add_other_threads(Sheet *sheet, const CounterRow *rows, Id count)
{
    g_autofree int64_t *left = g_new0(int64_t, sheet->profile->event_count + 1);
    for (const CounterRow *row = rows + 1; row <= rows + count; row++)
        if (!row->time)
            left[row->event] =
                (int64_t)((uint64_t)left[row->event] + (row->thread ? -row->value : row->value));
    for (const CounterRow *row = rows + 1; row <= rows + count; row++) {
        if (row->time || row->thread || left[row->event] <= 0 || !sheet->names[row->event] ||
            !profile_selects_run(sheet->profile, run_of(sheet, row->event)))
            continue;
        CounterRow rest = *row;
        rest.value = (uint64_t)left[row->event];
        left[row->event] = 0;
        Line *line = line_of(group_of(sheet, row), sheet->names[row->event], row);
        line_add(line, &rest, 1);
    }
}

static void sheet_fill(Sheet *sheet)
{
    const Experiment *experiment = sheet->profile->experiment;
    const CounterRow *rows = experiment_rows(experiment, TABLE_COUNTER);
    Id count = experiment_count(experiment, TABLE_COUNTER);
    name_events(sheet);
    for (const CounterRow *row = rows + 1; row <= rows + count; row++) {
        double *repeats = &sheet->repeats[run_of(sheet, row->event)];
        *repeats = MAX(*repeats, row->repeat + 1.0);
    }
    for (const CounterRow *row = rows + 1; row <= rows + count; row++)
        if (is_shown(sheet, row))
            line_add(line_of(group_of(sheet, row), sheet->names[row->event], row), row,
                     sheet->view == BY_RUN ? 1 / sheet->repeats[run_of(sheet, row->event)] : 1);
    if (sheet->view == BY_THREAD && !sheet->from_threads)
        add_other_threads(sheet, rows, count);
}

static void put_group(Table *table, const Sheet *sheet, const Group *group)
{
    const Profile *profile = sheet->profile;
    const ThreadRow *thread = &profile->threads[group->thread];
    if (sheet->view != BY_RUN)
        table_put_integer(table, (uint64_t)profile_rank(profile, group->run));
    if (sheet->view == BY_INTERVAL)
        table_put_number(table, (double)group->time);
    if (sheet->view == BY_THREAD) {
        table_put_number(table,
                         group->thread ? (double)profile->processes[thread->process].pid : NAN);
        table_put_number(table, group->thread ? (double)thread->tid : NAN);
        table_put_text(table, group->thread ? thread->name : "<Other-threads>");
    }
}

static void put_ratio(Table *table, const Group *group, const Line *line)
{
    for (guint i = 0; i < group->lines->len; i++) {
        const Line *base = &g_array_index(group->lines, Line, i);
        const Ratio *ratio = ratio_of(line->name, base->name);
        if (ratio && line->counted && base->value > 0) {
            table_put_number(table, line->value / base->value);
            table_put_text(table, ratio->name);
            return;
        }
    }
    table_put_none(table);
    table_put_none(table);
}

static void put_line(Table *table, const Sheet *sheet, const Group *group, Line line)
{
    spread_add(&line.spread, line.in_repeat);
    put_group(table, sheet, group);
    table_put_text(table, line.name);
    table_put_number(table, line.counted ? line.value : NAN);
    table_put_number(table, sheet->profile->run_count == 1 ? spread_error(&line.spread) : NAN);
    table_put_number(table, line.enabled);
    table_put_number(table, line.running);
    table_put_integer(table, line.running < line.enabled);
    table_put_integer(table, line.user_only);
    table_put_text(table, line.first->source);
    put_ratio(table, group, &line);
}

static void add_columns(Table *table, const Sheet *sheet)
{
    if (sheet->view != BY_RUN)
        table_add_column(table, "rank", CELL_ID)->hidden = sheet->profile->run_count == 1;
    if (sheet->view == BY_INTERVAL)
        table_add_column(table, "time", CELL_SECONDS);
    if (sheet->view == BY_THREAD) {
        table_add_column(table, "pid", CELL_ID);
        table_add_column(table, "tid", CELL_ID);
        table_add_column(table, "thread", CELL_TEXT);
    }
    table_add_column(table, "name", CELL_TEXT);
    table_add_column(table, "value", CELL_COUNT);
    table_add_column(table, "spread", CELL_FRACTION);
    table_add_column(table, "enabled", CELL_SECONDS);
    table_add_column(table, "running", CELL_SECONDS);
    table_add_column(table, "scaled", CELL_FLAG);
    table_add_column(table, "user_only", CELL_FLAG);
    table_add_column(table, "source", CELL_TEXT);
    table_add_column(table, "ratio", CELL_REAL);
    table_add_column(table, "ratio_name", CELL_TEXT);
}

/* Keeps a column out of the text unless some row has something to say in it. Returns which. */
static bool show_if_used(Table *table, const char *field)
{
    size_t column = (size_t)table_find_column(table, field);
    bool used = false;
    for (size_t row = 0; row < table_row_count(table); row++) {
        const Cell *cell = table_cell(table, row, column);
        used |= cell->kind != VALUE_NONE && (cell->kind != VALUE_INTEGER || cell->integer);
    }
    ((TableColumn *)table->columns->pdata[column])->hidden = !used;
    return used;
}

static Table *sheet_table(const Sheet *sheet)
{
    Table *table = table_new();
    table->whole = true;
    add_columns(table, sheet);
    for (guint i = 0; i < sheet->groups->len; i++) {
        const Group *group = sheet->groups->pdata[i];
        for (guint j = 0; j < group->lines->len; j++)
            put_line(table, sheet, group, g_array_index(group->lines, Line, j));
    }
    show_if_used(table, "ratio");
    show_if_used(table, "ratio_name");
    show_if_used(table, "user_only");
    if (show_if_used(table, "spread"))
        table_add_note(table, "Values are means of %.0f runs, and spread is their standard error.",
                       sheet->repeats[1]);
    if (show_if_used(table, "scaled"))
        table_add_note(
            table,
            "A scaled event had a counter for only part of the time: its value is an estimate.");
    return table;
}

static bool check_request(const Request *request, View view, GError **error)
{
    const Filter *filter = &request->filter;
    if (filter->cpu || filter->time || filter->interval || filter->object || filter->function ||
        (filter->with && *filter->with) || (filter->without && *filter->without))
        return error_usage(error, "counts have no stacks or times, so --counters takes only the "
                                  "filters --rank, --process and --thread");
    if (view == BY_INTERVAL &&
        (request_has(request, "per-thread") || filter->process || filter->thread))
        return error_usage(error, "an interval's counts are of all threads together");
    return true;
}

static bool run(Request *request, GError **error)
{
    const Profile *profile = request->profile;
    View view =
        request_has(request, "per-thread") || request_has(request, "threads") ? BY_THREAD : BY_RUN;
    g_auto(Sheet) sheet = {
        .profile = profile,
        .view = request_has(request, "per-interval") ? BY_INTERVAL : view,
        .from_threads = request->filter.process || request->filter.thread,
        .names = g_new0(const char *, profile->event_count + 1),
        .repeats = g_new0(double, profile->run_count + 1),
        .groups = g_ptr_array_new_with_free_func(group_free),
        .of_thread = g_new0(Group *, profile->thread_count + 1),
    };
    if (!check_request(request, sheet.view, error))
        return false;
    sheet_fill(&sheet);
    if (sheet.view == BY_INTERVAL && !sheet.groups->len)
        return error_fail(error,
                          "no intervals were counted; record with rec --count --interval MS");
    g_autoptr(Table) table = sheet_table(&sheet);
    if (sheet.view == BY_THREAD && !profile->thread_count)
        table_add_note(table, "Threads were not told apart; record one process with --per-thread.");
    else if ((sheet.from_threads || sheet.of_thread[0]) && profile->sample_count)
        table_add_note(table,
                       "A sampled event is counted only in all; --threads shows its samples.");
    return request_print(request, table, error);
}

static const Option EXTRAS[] = {
    {"per-thread", NULL, "With --counters: each thread's counts"},
    {"per-interval", NULL, "With --counters: those of each rec --interval"},
    {"threads", NULL, NULL},
    {0},
};

const Report counters_report = {
    .option = {"counters", NULL, "What each event counted"},
    .extras = EXTRAS,
    .flags = REPORT_NO_INLINES,
    .mode = "count",
    .run = run,
};
