#include "format/experiment.h"

#include "format/columns.h"

Experiment *experiment_new(void)
{
    Experiment *experiment = g_new0(Experiment, 1);
    experiment->bytes = g_string_chunk_new(1 << 16);
    experiment->paths = g_ptr_array_new_with_free_func(g_free);
    for (TableId table = 0; table < TABLE_COUNT; table++) {
        const TableLayout *layout = table_layout(table);
        char *blank = g_malloc0(layout->row_size);
        for (size_t i = 0; i < layout->column_count; i++)
            if (column_is_text(&layout->columns[i]))
                *(const char **)(blank + layout->columns[i].offset) = "";
        experiment->tables[table] =
            (Rows){.rows = blank, .capacity = 1, .run_ends = g_array_new(FALSE, FALSE, sizeof(Id))};
    }
    experiment_end_run(experiment, "");
    return experiment;
}

void experiment_free(Experiment *experiment)
{
    if (!experiment)
        return;
    for (TableId table = 0; table < TABLE_COUNT; table++) {
        g_free(experiment->tables[table].rows);
        g_array_unref(experiment->tables[table].run_ends);
    }
    g_ptr_array_unref(experiment->paths);
    g_string_chunk_free(experiment->bytes);
    g_free(experiment);
}

void *experiment_append(Experiment *experiment, TableId table)
{
    Rows *rows = &experiment->tables[table];
    size_t size = table_layout(table)->row_size;
    if (++rows->count == rows->capacity) {
        rows->capacity *= 2;
        rows->rows = g_realloc_n(rows->rows, rows->capacity, size);
    }
    return memcpy((char *)rows->rows + rows->count * size, rows->rows, size);
}

void experiment_end_run(Experiment *experiment, const char *path)
{
    g_ptr_array_add(experiment->paths, g_strdup(path));
    for (TableId table = 0; table < TABLE_COUNT; table++)
        g_array_append_val(experiment->tables[table].run_ends, experiment->tables[table].count);
}

Id experiment_run_of(const Experiment *experiment, TableId table, Id id)
{
    const GArray *ends = experiment->tables[table].run_ends;
    Id low = 0, high = ends->len - 1;
    while (low < high) {
        Id middle = low + (high - low) / 2;
        if (g_array_index(ends, Id, middle) < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
