/* --segments: each process's memory, with the program's own segments first. */
#include "analyze/code/weighting.h"
#include "format/idmap.h"

#include <math.h>

enum {
    FEW_PROCESSES = 4, /* with more, text shows only the first rows */
};

typedef struct {
    const SegmentRow *row;
    bool own;          /* the program's, and not a library's or another thread's */
    double references; /* NaN if unknown */
} Segment;

static const char *const kind_names[] = {
    [SEGMENT_TEXT] = "text",           [SEGMENT_READ_ONLY] = "rodata",
    [SEGMENT_DATA] = "data",           [SEGMENT_BSS] = "bss",
    [SEGMENT_HEAP] = "heap",           [SEGMENT_STACK] = "stack",
    [SEGMENT_ANONYMOUS] = "anonymous",
};

static int compare_segments(const void *first, const void *second)
{
    const Segment *a = first, *b = second;
    if (a->row->process != b->row->process)
        return a->row->process > b->row->process ? 1 : -1;
    if (a->own != b->own)
        return b->own - a->own;
    if (a->own && a->row->kind != b->row->kind)
        return (int)a->row->kind - (int)b->row->kind;
    return (a->row->base > b->row->base) - (a->row->base < b->row->base);
}

/* The segments of the selected processes, by process and then by address. */
static GArray *select_segments(const Profile *profile)
{
    g_autofree bool *selected = g_new0(bool, profile->process_count + 1);
    for (Id id = 1; id <= profile->thread_count; id++)
        selected[profile->threads[id].process] |= profile_selects_thread(profile, id);
    const SegmentRow *rows = experiment_rows(profile->experiment, TABLE_SEGMENT);
    GArray *segments = g_array_new(false, false, sizeof(Segment));
    for (Id id = 1; id <= experiment_count(profile->experiment, TABLE_SEGMENT); id++) {
        Segment segment = {&rows[id], false, rows[id].refs < 0 ? NAN : (double)rows[id].refs};
        if (selected[rows[id].process])
            g_array_append_val(segments, segment);
    }
    g_array_sort(segments, compare_segments);
    return segments;
}

/* A program is loaded below its libraries, and its first stack lies above all others. */
static void mark_own(Segment *segments, size_t count)
{
    const char *program = NULL;
    Segment *stack = NULL;
    for (Segment *segment = segments; segment < segments + count; segment++) {
        if (!program && segment->row->kind == SEGMENT_TEXT && *segment->row->path)
            program = segment->row->path;
        stack = segment->row->kind == SEGMENT_STACK ? segment : stack;
    }
    for (Segment *segment = segments; segment < segments + count; segment++)
        segment->own = segment == stack || segment->row->kind == SEGMENT_HEAP ||
                       !g_strcmp0(segment->row->path, program);
}

/* Whether a frame, which has no absolute address unless it is in generated code, is in a segment.
 */
static bool holds_frame(const Profile *profile, const SegmentRow *segment, const FrameRow *frame)
{
    const ObjectRow *object = &profile->objects[frame->object];
    if (object->kind == OBJECT_JIT)
        return frame->address >= segment->base && frame->address < segment->end;
    return segment->kind == SEGMENT_TEXT && g_str_equal(segment->path, object->path);
}

/* Samples know where the instructions were, and nothing of the data. `firsts` has the index of each
 * process's first segment. */
static void count_fetches(const Profile *profile, const Metric *metric, GArray *all,
                          const Id *firsts)
{
    Segment *segments = (Segment *)all->data;
    for (guint i = 0; i < all->len; i++)
        segments[i].references = segments[i].row->kind == SEGMENT_TEXT ? 0 : NAN;

    g_auto(IdMap) known = {0};
    for (const SampleRow *sample = profile->samples;
         sample < profile->samples + profile->sample_count; sample++) {
        const FrameRow *frame = &profile->frames[profile->stacks[sample->stack].frame];
        Id process = profile->threads[sample->thread].process;
        double weight = metric_value(metric, sample);
        if (weight == 0 || !frame->object || profile->objects[frame->object].kind == OBJECT_KERNEL)
            continue;
        Id *last = id_map_slot(&known, id_pair(process, frame->object)); /* an index, plus 1 */
        if (!*last || profile->objects[frame->object].kind == OBJECT_JIT) {
            Id i = firsts[process];
            while (i < firsts[process + 1] && !holds_frame(profile, segments[i].row, frame))
                i++;
            *last = i < firsts[process + 1] ? i + 1 : all->len + 1;
        }
        if (*last <= all->len)
            segments[*last - 1].references = fmax(segments[*last - 1].references, 0) + weight;
    }
}

static void put_segment(Table *table, const Profile *profile, const Segment *segment)
{
    const SegmentRow *row = segment->row;
    g_autofree char *file = *row->path ? g_path_get_basename(row->path) : NULL;
    const char *owner = file                         ? file
                        : row->kind == SEGMENT_STACK ? "thread"
                        : row->kind == SEGMENT_TEXT  ? "generated"
                                                     : NULL;
    g_autofree char *name = segment->own || !owner
                                ? g_strdup(kind_names[row->kind])
                                : g_strjoin(" ", owner, kind_names[row->kind], NULL);
    table_put_integer(table, (uint64_t)profile->processes[row->process].pid);
    table_put_text(table, profile->processes[row->process].name);
    table_put_text(table, name);
    table_put_text(table, kind_names[row->kind]);
    table_put_text(table, row->path);
    table_put_integer(table, row->base);
    table_put_integer(table, row->end);
    table_put_integer(table, row->end - row->base);
    table_put_number(table, row->resident < 0 ? NAN : (double)row->resident);
    table_put_number(table, segment->references);
}

static void add_columns(Table *table, const Profile *profile, const GArray *segments)
{
    table->whole = profile->process_count <= FEW_PROCESSES || profile->filtered;
    table_add_column(table, "pid", CELL_ID)->hidden = profile->process_count == 1;
    table_add_column(table, "process", CELL_TEXT)->hidden = profile->process_count == 1;
    table_add_column(table, "name", CELL_NAME);
    table_add_column(table, "kind", CELL_TEXT)->hidden = true;
    table_add_column(table, "path", CELL_TEXT)->hidden = true;
    table_add_column(table, "base", CELL_ADDRESS);
    table_add_column(table, "end", CELL_ADDRESS);
    table_add_column(table, "size", CELL_COUNT)->optional = true;
    table_add_column(table, "resident", CELL_COUNT);
    TableColumn *references = table_add_column(table, "references", CELL_COUNT);
    for (guint i = 0; i < segments->len; i++)
        references->total += fmax(g_array_index(segments, Segment, i).references, 0);
}

static bool splits_processes(const Filter *filter)
{
    return filter->thread || filter->cpu || filter->time || filter->interval || filter->object ||
           filter->function || *filter->with || *filter->without;
}

static bool report_segments(Request *request, GError **error)
{
    const Profile *profile = request->profile;
    Weighting weighting;
    if (!weighting_choose(&weighting, request, error))
        return false;
    g_autoptr(GArray) segments = select_segments(profile);
    g_autofree Id *firsts = g_new0(Id, profile->process_count + 2);
    for (Id process = 1, i = 0; process <= profile->process_count; process++) {
        while (i < segments->len && g_array_index(segments, Segment, i).row->process == process)
            i++;
        firsts[process + 1] = i;
        if (i > firsts[process])
            mark_own(&g_array_index(segments, Segment, firsts[process]), i - firsts[process]);
    }
    bool partial = weighting.exact && splits_processes(&request->filter);
    if (!weighting.exact || partial)
        count_fetches(profile, weighting.metric, segments, firsts);
    g_array_sort(segments, compare_segments);

    g_autoptr(Table) table = table_new();
    add_columns(table, profile, segments);
    weighting_add_column(&weighting, table);
    for (guint i = 0; i < segments->len; i++) {
        put_segment(table, profile, &g_array_index(segments, Segment, i));
        weighting_put(&weighting, table);
    }
    if (partial)
        table_add_note(table, "only instruction fetches are shown: loads and stores are counted by "
                              "segment for whole processes");
    return request_print(request, table, error);
}

const Report segments_report = {
    .option = {"segments", NULL, "Memory segments, with resident bytes and references"},
    .flags = REPORT_NO_INLINES,
    .run = report_segments,
};
