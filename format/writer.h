/* Writes an experiment.
 *
 * Rows gather in memory, and a thread of the writer's own commits them, so no caller ever waits for
 * SQLite. The file opens after every commit; once closed it is a single file. One thread at a time
 * may call a writer. */
#pragma once

#include "format/error.h"
#include "format/rows.h"

typedef struct Writer Writer;

/* `path` does not exist, is empty, or holds a seed from store_seed. */
Writer *writer_new(const char *path, GError **error);

/* Copies a row of the table's structure, text included, and returns its id. */
Id writer_add(Writer *writer, TableId table, const void *row);

/* Replaces a row that was added earlier. */
void writer_replace(Writer *writer, TableId table, Id id, const void *row);

/* Adds the row and sets `*id` if that is 0, and otherwise replaces it. */
static inline void writer_put(Writer *writer, TableId table, Id *id, const void *row)
{
    if (*id)
        writer_replace(writer, table, *id, row);
    else
        *id = writer_add(writer, table, row);
}

/* Starts committing the rows so far, all or none. Fails once an earlier commit has failed; the file
 * then keeps what it had, and later rows are dropped. */
bool writer_commit(Writer *writer, GError **error);

/* The bytes of rows that are not yet committed, for a caller that must bound its memory. */
size_t writer_backlog(Writer *writer);

/* Has store_charge_switches done with the next commit. */
void writer_charge_switches(Writer *writer, Id source, int64_t cost);

/* Commits the rest and waits for it. */
bool writer_close(Writer *writer, GError **error);

void writer_free(Writer *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Writer, writer_free)
