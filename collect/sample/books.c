#include "collect/sample/books.h"

#include "collect/system.h"

enum {
    STALL_MIN_NS = NS_PER_MS / 2,
    STALLS_MAX = 1 << 16,
};

typedef struct {
    Id id;
    SampleRow row;
    int64_t stalled;
} Stall;

void books_clear(Books *books)
{
    g_clear_pointer(&books->stalls, g_array_unref);
}

Waited waited_take(Waited *waited, int64_t part, int64_t whole)
{
    double share = part < whole ? (double)part / (double)whole : 1;
    Waited taken = {(int64_t)((double)waited->time * share),
                    (uint64_t)((double)waited->waits * share + 0.5)};
    waited->time -= taken.time;
    waited->waits -= taken.waits;
    return taken;
}

static SampleRow row_of(const Books *books, Stamp stamp, EventRole role, Id stack, int64_t weight,
                        uint64_t hits)
{
    return (SampleRow){stamp.time,          weight,        stamp.thread, books->events[role], stack,
                       (uint16_t)stamp.cpu, (uint16_t)hits};
}

void books_post_wait(Books *books, Stamp stamp, EventRole role, Id stack, Waited waited)
{
    /* A row holds only so many waits. */
    for (int64_t rows = (int64_t)(waited.waits / UINT16_MAX) + 1; waited.time || waited.waits;
         rows--) {
        Waited part = waited_take(&waited, 1, rows);
        SampleRow row = row_of(books, stamp, role, stack, part.time, part.waits);
        writer_add(books->writer, TABLE_SAMPLE, &row);
    }
}

void books_post_run(Books *books, Stamp stamp, Id stack, int64_t weight, bool sampled,
                    int64_t stalled)
{
    if (!weight && !sampled)
        return;
    Stall stall = {.row = row_of(books, stamp, ROLE_RUNNING, stack, weight, sampled),
                   .stalled = stalled};
    stall.id = writer_add(books->writer, TABLE_SAMPLE, &stall.row);
    if (stalled < STALL_MIN_NS)
        return;
    if (!books->stalls)
        books->stalls = g_array_new(false, false, sizeof stall);
    if (books->stalls->len < STALLS_MAX)
        g_array_append_val(books->stalls, stall);
}

Id books_named_stack(Books *books, Id parent, FrameKind kind)
{
    return catalog_stack(books->catalog, parent, catalog_named_frame(books->catalog, kind));
}

int64_t books_refund(Books *books, int64_t stolen)
{
    guint count = books->stalls ? books->stalls->len : 0;
    int64_t stalled = 0;
    for (guint i = 0; i < count; i++)
        stalled += g_array_index(books->stalls, Stall, i).stalled;

    Waited refund = {MIN(stolen, stalled), 0};
    int64_t total = refund.time;
    for (guint i = 0; i < count; i++) {
        Stall *stall = &g_array_index(books->stalls, Stall, i);
        SampleRow *row = &stall->row;
        Waited part = waited_take(&refund, stall->stalled, stalled);
        stalled -= stall->stalled;
        row->weight -= part.time;
        writer_replace(books->writer, TABLE_SAMPLE, stall->id, row);
        books_post_wait(books, (Stamp){row->thread, row->cpu, row->time}, ROLE_RUNNABLE, row->stack,
                        part);
    }
    return total;
}
