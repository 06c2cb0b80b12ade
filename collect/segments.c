#include "collect/segments.h"

typedef struct {
    Id id;
    SegmentRow row; /* with an interned path */
} Segment;

struct Segments {
    Writer *writer;
    Id process;
    GHashTable *known;
};

/* A stack grows downwards and everything else upwards. */
static uint64_t fixed_end(const SegmentRow *row)
{
    return row->kind == SEGMENT_STACK ? row->end : row->base;
}

static guint segment_hash(const void *data)
{
    return g_int64_hash(&(uint64_t){fixed_end(&((const Segment *)data)->row)});
}

static gboolean segment_equal(const void *first, const void *second)
{
    const SegmentRow *a = &((const Segment *)first)->row, *b = &((const Segment *)second)->row;
    return a->kind == b->kind && a->path == b->path && fixed_end(a) == fixed_end(b);
}

Segments *segments_new(Writer *writer, Id process)
{
    Segments *segments = g_new(Segments, 1);
    *segments = (Segments){writer, process,
                           g_hash_table_new_full(segment_hash, segment_equal, g_free, NULL)};
    return segments;
}

void segments_free(Segments *segments)
{
    g_hash_table_unref(segments->known);
    g_free(segments);
}

void segments_add(Segments *segments, const SegmentRow *sighting)
{
    Segment seen = {.row = *sighting};
    seen.row.process = segments->process;
    seen.row.path = g_intern_string(sighting->path);
    Segment *known = g_hash_table_lookup(segments->known, &seen);
    if (!known) {
        seen.id = writer_add(segments->writer, TABLE_SEGMENT, &seen.row);
        g_hash_table_add(segments->known, g_memdup2(&seen, sizeof seen));
        return;
    }
    SegmentRow *row = &known->row;
    if (sighting->base >= row->base && sighting->end <= row->end &&
        sighting->resident <= row->resident && sighting->refs <= 0)
        return;
    row->base = MIN(row->base, sighting->base);
    row->end = MAX(row->end, sighting->end);
    row->resident = MAX(row->resident, sighting->resident);
    row->refs += MAX(sighting->refs, 0);
    writer_replace(segments->writer, TABLE_SEGMENT, known->id, row);
}

SegmentKind segment_kind_of(bool in_file, bool writable, bool executable)
{
    if (!in_file)
        return executable && !writable ? SEGMENT_TEXT : SEGMENT_ANONYMOUS;
    return executable ? SEGMENT_TEXT : writable ? SEGMENT_DATA : SEGMENT_READ_ONLY;
}
