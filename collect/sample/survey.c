#include "collect/sample/survey.h"

#include "collect/maps.h"
#include "collect/system.h"

enum {
    FIRST_AGE_MIN = 8 * NS_PER_MS,
    FIRST_AGE_SHARE = 4, /* of the run so far, so that a long run's short processes are spared */
    INTERVAL_MAX = 2 * NS_PER_SECOND,
    DUTY = 200, /* readings take at most one part in this many of a CPU */
    GUARD_MAX = 64 << 10,
};

void survey_init(Survey *survey, Writer *writer, Id process, int64_t time)
{
    *survey = (Survey){.segments = segments_new(writer, process),
                       .began = time,
                       .due = time + CLAMP(time / FIRST_AGE_SHARE, FIRST_AGE_MIN, INTERVAL_MAX)};
}

void survey_clear(Survey *survey)
{
    g_clear_pointer(&survey->segments, segments_free);
}

static SegmentRow unmeasured(SegmentKind kind, const char *path, uint64_t base, uint64_t end)
{
    return (SegmentRow){
        .kind = kind, .path = path, .base = base, .end = end, .resident = -1, .refs = -1};
}

static bool find_data(const Mapping *mapping, SegmentRow *data, SegmentRow *bss)
{
    const Module *module = mapping->module;
    uint64_t start, split, end, page = (uint64_t)getpagesize();
    if (!module->object || !object_data_extent(module->object, &start, &split, &end))
        return false;
    end = end > split ? (end + page - 1) / page * page : split;
    *data = unmeasured(SEGMENT_DATA, module->path, mapping->bias + start, mapping->bias + split);
    *bss = unmeasured(SEGMENT_BSS, module->path, data->end, mapping->bias + end);
    return true;
}

static void add_unless_empty(Survey *survey, const SegmentRow *row)
{
    if (row->base < row->end)
        segments_add(survey->segments, row);
}

static bool is_closed(const MapsEntry *entry)
{
    return !entry->readable && !entry->writable && !entry->executable;
}

/* The kernel names only the first stack. A thread's lies right above a small guard. */
static SegmentKind kind_of(const MapsEntry *entry, const MapsEntry *below)
{
    bool guarded = below && below->end == entry->start && is_closed(below) && !*below->path &&
                   below->end - below->start <= GUARD_MAX;
    if (g_str_equal(entry->path, "[heap]"))
        return SEGMENT_HEAP;
    if (g_str_equal(entry->path, "[stack]") || (guarded && !*entry->path && entry->writable))
        return SEGMENT_STACK;
    return segment_kind_of(*entry->path, entry->writable, entry->executable);
}

/* A .bss begins in its file's last page, and goes on in anonymous memory that the kernel may have
 * merged with a neighbour's. This moves its share of `entry` to it. */
static void move_to_bss(SegmentRow *entry, SegmentRow *bss)
{
    if (entry->end <= bss->base || entry->base >= bss->end)
        return;
    if (entry->base < bss->base && entry->kind == SEGMENT_DATA) {
        bss->resident = (int64_t)(entry->end - bss->base); /* the loader wrote its zeros */
        entry->resident = MAX(entry->resident - bss->resident, 0);
        entry->end = bss->base;
    } else if (entry->end <= bss->end) {
        bss->resident = MAX(bss->resident, 0) + entry->resident;
        entry->end = entry->base;
    } else {
        bss->resident = entry->resident = -1;
        entry->base = bss->end;
    }
}

static void add_entries(Survey *survey, GArray *entries, const Space *space)
{
    for (guint i = 0; i < space->mappings->len; i++) {
        SegmentRow data, bss;
        if (!find_data(&g_array_index(space->mappings, Mapping, i), &data, &bss) ||
            bss.base == bss.end)
            continue;
        for (guint j = 0; j < entries->len; j++)
            move_to_bss(&g_array_index(entries, SegmentRow, j), &bss);
        segments_add(survey->segments, &bss);
    }
    for (guint i = 0; i < entries->len; i++)
        add_unless_empty(survey, &g_array_index(entries, SegmentRow, i));
}

/* Records lag, so the process may have begun another program, whose code is then elsewhere. */
static bool add_reading(Survey *survey, const GArray *maps, const Space *space)
{
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(SegmentRow));
    unsigned known = 0, unknown = 0;
    for (guint i = 0; i < maps->len; i++) {
        const MapsEntry *entry = &g_array_index(maps, MapsEntry, i);
        if (is_closed(entry) || g_str_equal(entry->path, "[vsyscall]"))
            continue;
        SegmentKind kind = kind_of(entry, i ? entry - 1 : NULL);
        const char *path = kind == SEGMENT_HEAP || kind == SEGMENT_STACK ? "" : entry->path;
        SegmentRow row = unmeasured(kind, path, entry->start, entry->end);
        row.resident = entry->resident;
        if (row.kind == SEGMENT_TEXT && *row.path) {
            const Mapping *code = space_find(space, row.base);
            row.path = code && code->module->object ? code->module->path : row.path;
            known += code != NULL;
            unknown += code == NULL;
        }
        g_array_append_val(entries, row);
    }
    if (known > unknown)
        add_entries(survey, entries, space);
    return known > unknown;
}

int64_t survey_read(Survey *survey, pid_t pid, const Space *space, int64_t time)
{
    int64_t before = system_clock(CLOCK_THREAD_CPUTIME_ID);
    g_autoptr(GArray) maps = maps_measure(pid);
    survey->has_read |= add_reading(survey, maps, space);
    survey->due = time + MIN(time - survey->began, INTERVAL_MAX);
    return time + DUTY * (system_clock(CLOCK_THREAD_CPUTIME_ID) - before);
}

void survey_complete(Survey *survey, const Space *space)
{
    for (guint i = 0; i < space->mappings->len; i++) {
        const Mapping *mapping = &g_array_index(space->mappings, Mapping, i);
        if (mapping->module->kind == OBJECT_JIT)
            continue;
        SegmentRow data, bss;
        SegmentRow text =
            unmeasured(SEGMENT_TEXT, mapping->module->path, mapping->start, mapping->end);
        segments_add(survey->segments, &text);
        if (!survey->has_read && find_data(mapping, &data, &bss)) {
            add_unless_empty(survey, &data);
            add_unless_empty(survey, &bss);
        }
    }
}
