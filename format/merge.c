#include "format/columns.h"
#include "format/experiment.h"
#include "format/idmap.h"

struct Merger {
    Experiment *into;
    IdMap shared[TABLE_COUNT]; /* from the digest of a row; a taken digest moves on to the next */
};

static bool is_shared(TableId table)
{
    return table == TABLE_OBJECT || table == TABLE_SYMBOL || table == TABLE_FRAME ||
           table == TABLE_STACK;
}

static const char *text_of(const Column *column, const void *row)
{
    return *(const char *const *)((const char *)row + column->offset);
}

/* A build is the same wherever it is installed, so its path counts only if it has no identity. */
static bool distinguishes(TableId table, const Column *column, const void *row)
{
    return table != TABLE_OBJECT || column->type != COLUMN_PATH ||
           !*((const ObjectRow *)row)->identity;
}

static uint64_t row_digest(TableId table, const void *row)
{
    const TableLayout *layout = table_layout(table);
    uint64_t digest = 0;
    for (const Column *c = layout->columns; c < layout->columns + layout->column_count; c++) {
        if (!distinguishes(table, c, row))
            continue;
        digest ^=
            column_is_text(c) ? g_str_hash(text_of(c, row)) : (uint64_t)column_get_integer(c, row);
        digest *= 0x9e3779b97f4a7c15;
        digest ^= digest >> 32;
    }
    return digest;
}

static bool rows_equal(TableId table, const void *a, const void *b)
{
    const TableLayout *layout = table_layout(table);
    for (const Column *c = layout->columns; c < layout->columns + layout->column_count; c++) {
        if (distinguishes(table, c, a) &&
            (column_is_text(c) ? !g_str_equal(text_of(c, a), text_of(c, b))
                               : column_get_integer(c, a) != column_get_integer(c, b)))
            return false;
    }
    return true;
}

/* Where the id of the rows equal to this one is kept. */
static Id *merger_slot(Merger *merger, TableId table, const void *row)
{
    const char *rows = experiment_rows(merger->into, table);
    size_t size = table_layout(table)->row_size;
    for (uint64_t digest = row_digest(table, row);; digest++) {
        Id *slot = id_map_slot(&merger->shared[table], digest);
        if (!*slot || rows_equal(table, row, rows + *slot * size))
            return slot;
    }
}

Merger *merger_new(Experiment *into)
{
    Merger *merger = g_new0(Merger, 1);
    merger->into = into;
    for (TableId table = 0; table < TABLE_COUNT; table++) {
        const char *rows = experiment_rows(into, table);
        for (Id id = 1; is_shared(table) && id <= experiment_count(into, table); id++)
            *merger_slot(merger, table, rows + id * table_layout(table)->row_size) = id;
    }
    return merger;
}

static void renumber(const TableLayout *layout, char *row, Id *const *new_ids)
{
    for (const Column *c = layout->columns; c < layout->columns + layout->column_count; c++) {
        if (column_is_id(c)) {
            Id *id = (Id *)(row + c->offset);
            *id = new_ids[c->target][*id];
        }
    }
}

static void adopt_bytes(const TableLayout *layout, char *row, GStringChunk *bytes)
{
    for (const Column *c = layout->columns; c < layout->columns + layout->column_count; c++) {
        if (column_is_text(c)) {
            *(const char **)(row + c->offset) = g_string_chunk_insert(bytes, text_of(c, row));
        } else if (c->type == COLUMN_BLOB) {
            Blob *blob = (Blob *)(row + c->offset);
            blob->data = (const uint8_t *)g_string_chunk_insert_len(bytes, (const char *)blob->data,
                                                                    (gssize)blob->size);
        }
    }
}

static void merge_table(Merger *merger, const Experiment *other, TableId table, Id *const *new_ids)
{
    const TableLayout *layout = table_layout(table);
    const char *rows = experiment_rows(other, table);
    g_autofree char *row = g_malloc(layout->row_size);
    for (Id id = 1; id <= experiment_count(other, table); id++) {
        memcpy(row, rows + id * layout->row_size, layout->row_size);
        renumber(layout, row, new_ids);
        Id none = 0, *slot = is_shared(table) ? merger_slot(merger, table, row) : &none;
        if (!*slot) {
            adopt_bytes(layout, row, merger->into->bytes);
            memcpy(experiment_append(merger->into, table), row, layout->row_size);
            *slot = experiment_count(merger->into, table);
        }
        new_ids[table][id] = *slot;
    }
}

bool merger_add(Merger *merger, const Experiment *other, GError **error)
{
    const char *path = other->paths->pdata[1];
    for (TableId table = 0; table < TABLE_COUNT; table++)
        if (experiment_count(merger->into, table) + experiment_count(other, table) >
            EXPERIMENT_MAX_ROWS)
            return error_fail(error, "cannot merge %s: too many rows; name fewer experiments",
                              path);

    Id *new_ids[TABLE_COUNT];
    for (TableId table = 0; table < TABLE_COUNT; table++)
        new_ids[table] = g_new0(Id, experiment_count(other, table) + 1);
    for (TableId table = 0; table < TABLE_COUNT; table++)
        merge_table(merger, other, table, new_ids);
    for (TableId table = 0; table < TABLE_COUNT; table++)
        g_free(new_ids[table]);
    experiment_end_run(merger->into, path);
    return true;
}

void merger_free(Merger *merger)
{
    if (!merger)
        return;
    for (TableId table = 0; table < TABLE_COUNT; table++)
        id_map_clear(&merger->shared[table]);
    g_free(merger);
}
