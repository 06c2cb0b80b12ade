#include "format/writer.h"

#include "format/columns.h"
#include "format/store.h"

#include <signal.h>
#include <stdatomic.h>

typedef struct {
    TableId table;
    Id id;
    void *row;
} Replacement;

/* The rows of one transaction. */
typedef struct {
    GByteArray *added[TABLE_COUNT];
    GArray *replaced;
    GStringChunk *bytes; /* of text and blobs */
    size_t size;
    Id switch_source;
    int64_t switch_cost;
    enum {
        BATCH_MORE,
        BATCH_LAST,
        BATCH_ABANDONED
    } fate;
} Batch;

struct Writer {
    Id last_id[TABLE_COUNT];
    Batch *open;
    GThread *thread;
    GAsyncQueue *queue;
    Store *store; /* belongs to the thread */
    atomic_size_t queued_size;
    GError *_Atomic failure; /* set once, by the thread */
};

static Batch *batch_new(void)
{
    Batch *batch = g_new0(Batch, 1);
    for (TableId table = 0; table < TABLE_COUNT; table++)
        batch->added[table] = g_byte_array_new();
    batch->replaced = g_array_new(FALSE, FALSE, sizeof(Replacement));
    batch->bytes = g_string_chunk_new(4096);
    return batch;
}

static void batch_free(Batch *batch)
{
    for (TableId table = 0; table < TABLE_COUNT; table++)
        g_byte_array_unref(batch->added[table]);
    for (guint i = 0; i < batch->replaced->len; i++)
        g_free(g_array_index(batch->replaced, Replacement, i).row);
    g_array_unref(batch->replaced);
    g_string_chunk_free(batch->bytes);
    g_free(batch);
}

static const void *batch_keep(Batch *batch, const void *data, size_t size)
{
    batch->size += size;
    return g_string_chunk_insert_len(batch->bytes, data ? data : "", (gssize)size);
}

/* Makes a copied row independent of its caller's memory. */
static void batch_adopt(Batch *batch, const TableLayout *layout, void *row)
{
    batch->size += layout->row_size;
    for (size_t i = 0; i < layout->column_count; i++) {
        void *field = (char *)row + layout->columns[i].offset;
        if (column_is_text(&layout->columns[i])) {
            const char **text = field;
            *text = batch_keep(batch, *text, *text ? strlen(*text) : 0);
        } else if (layout->columns[i].type == COLUMN_BLOB) {
            Blob *blob = field;
            blob->data = batch_keep(batch, blob->data, blob->size);
        }
    }
}

static bool batch_write(const Batch *batch, Store *store, GError **error)
{
    if (!store_begin(store, error))
        return false;
    for (TableId table = 0; table < TABLE_COUNT; table++) {
        const GByteArray *rows = batch->added[table];
        size_t count = rows->len / table_layout(table)->row_size;
        if (!store_append(store, table, rows->data, count, error))
            return false;
    }
    for (guint i = 0; i < batch->replaced->len; i++) {
        const Replacement *change = &g_array_index(batch->replaced, Replacement, i);
        if (!store_replace(store, change->table, change->id, change->row, error))
            return false;
    }
    if (batch->switch_cost &&
        !store_charge_switches(store, batch->switch_source, batch->switch_cost, error))
        return false;
    return store_commit(store, error) && (batch->fate != BATCH_LAST || store_finish(store, error));
}

static void *writer_run(void *data)
{
    Writer *writer = data;
    for (bool more = true; more;) {
        Batch *batch = g_async_queue_pop(writer->queue);
        GError *error = NULL;
        if (!writer->failure && batch->fate != BATCH_ABANDONED &&
            !batch_write(batch, writer->store, &error))
            writer->failure = error;
        more = batch->fate == BATCH_MORE;
        writer->queued_size -= batch->size;
        batch_free(batch);
    }
    store_free(writer->store);
    return NULL;
}

/* Signals are the caller's business, and a write past RLIMIT_FSIZE should fail and not kill. */
static GThread *writer_start_thread(Writer *writer, GError **error)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    GThread *thread = g_thread_try_new("writer", writer_run, writer, error);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return thread;
}

Writer *writer_new(const char *path, GError **error)
{
    Store *store = store_new(path, error);
    if (!store)
        return NULL;
    g_autoptr(Writer) writer = g_new0(Writer, 1);
    writer->store = store;
    writer->open = batch_new();
    writer->queue = g_async_queue_new();
    writer->thread = writer_start_thread(writer, error);
    if (!writer->thread) {
        store_free(store);
        return NULL;
    }
    return g_steal_pointer(&writer);
}

Id writer_add(Writer *writer, TableId table, const void *row)
{
    const TableLayout *layout = table_layout(table);
    GByteArray *rows = g_byte_array_append(writer->open->added[table], row, layout->row_size);
    batch_adopt(writer->open, layout, rows->data + rows->len - layout->row_size);
    return ++writer->last_id[table];
}

void writer_replace(Writer *writer, TableId table, Id id, const void *row)
{
    const TableLayout *layout = table_layout(table);
    Replacement change = {table, id, g_memdup2(row, layout->row_size)};
    batch_adopt(writer->open, layout, change.row);
    g_array_append_val(writer->open->replaced, change);
}

void writer_charge_switches(Writer *writer, Id source, int64_t cost)
{
    writer->open->switch_source = source;
    writer->open->switch_cost = cost;
}

static void writer_hand_over(Writer *writer)
{
    writer->queued_size += writer->open->size;
    g_async_queue_push(writer->queue, writer->open);
    writer->open = batch_new();
}

static bool writer_check(Writer *writer, GError **error)
{
    const GError *failure = writer->failure;
    if (failure)
        g_propagate_error(error, g_error_copy(failure));
    return !failure;
}

bool writer_commit(Writer *writer, GError **error)
{
    if (writer->open->size)
        writer_hand_over(writer);
    return writer_check(writer, error);
}

size_t writer_backlog(Writer *writer)
{
    return writer->queued_size + writer->open->size;
}

static void writer_stop(Writer *writer, bool commit)
{
    if (!writer->thread)
        return;
    writer->open->fate = commit ? BATCH_LAST : BATCH_ABANDONED;
    writer_hand_over(writer);
    g_thread_join(g_steal_pointer(&writer->thread));
}

bool writer_close(Writer *writer, GError **error)
{
    writer_stop(writer, true);
    return writer_check(writer, error);
}

void writer_free(Writer *writer)
{
    if (!writer)
        return;
    writer_stop(writer, false);
    batch_free(writer->open);
    g_async_queue_unref(writer->queue);
    if (writer->failure)
        g_error_free(writer->failure);
    g_free(writer);
}
