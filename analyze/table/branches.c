/* Draws a tree beside its rows. Only a fork indents, so that a deep stack stays on the screen. */
#include "analyze/table/print.h"

static size_t depth_at(const Table *table, size_t row, size_t column)
{
    return (size_t)cell_number(table_cell(table, row, column));
}

static bool *rows_with_later_siblings(const Table *table, size_t column)
{
    size_t rows = table_row_count(table);
    bool *later = g_new(bool, rows);
    g_autofree bool *seen = g_new0(bool, rows + 1); /* by depth */
    for (size_t row = rows; row-- > 0;) {
        size_t depth = depth_at(table, row, column);
        later[row] = seen[depth];
        seen[depth] = true;
        seen[depth + 1] = false;
    }
    return later;
}

/* `open` says of each fork above the row whether more of its branches are to come. */
static char *draw(const bool *open, size_t forks, bool begins_branch, size_t most)
{
    GString *text = g_string_new(NULL);
    for (size_t i = forks - MIN(forks, most); i < forks; i++) {
        if (begins_branch && i + 1 == forks)
            g_string_append(text, open[i] ? "├ " : "└ ");
        else
            g_string_append(text, i && !text->len ? "… " : open[i] ? "│ " : "  ");
    }
    return g_string_free(text, FALSE);
}

GPtrArray *table_draw_branches(const Table *table, size_t column, size_t width)
{
    size_t rows = table_row_count(table);
    g_autofree bool *later = rows_with_later_siblings(table, column);
    g_autofree bool *open = g_new0(bool, rows);
    g_autofree size_t *forks_above = g_new0(size_t, rows + 1); /* by depth */
    GPtrArray *drawn = g_ptr_array_new_with_free_func(g_free);
    for (size_t row = 0; row < rows; row++) {
        size_t depth = depth_at(table, row, column), forks = forks_above[depth];
        bool has_sibling = later[row] || (row && depth_at(table, row - 1, column) >= depth);
        if (has_sibling)
            open[forks++] = later[row];
        forks_above[depth + 1] = forks;
        g_ptr_array_add(drawn, draw(open, forks, has_sibling, width / 2));
    }
    return drawn;
}
