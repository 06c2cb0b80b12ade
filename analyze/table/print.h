/* What the three ways of printing a table share. Private to this folder. */
#pragma once

#include "analyze/table/table.h"

enum {
    CELL_TEXT_SIZE = 48,
    FULL_DECIMALS = 6,
};

static inline const TableColumn *table_column(const Table *table, size_t index)
{
    return table->columns->pdata[index];
}

static inline double cell_number(const Cell *cell)
{
    return cell->kind == VALUE_INTEGER  ? (double)cell->integer
           : cell->kind == VALUE_NUMBER ? cell->number
                                        : 0;
}

/* Spells a cell that holds a number or an integer. */
void cell_format(const Cell *cell, CellType type, int decimals, char to[CELL_TEXT_SIZE]);

/* The row to print after this one, under a limit. */
size_t table_next_row(const Table *table, size_t limit, size_t row);

/* For each row of a tree, what goes before its name: at most `width` columns. */
GPtrArray *table_draw_branches(const Table *table, size_t depth_column, size_t width);

void table_print_text(const Table *table, const TableStyle *style, FILE *out);
void table_print_csv(const Table *table, size_t limit, FILE *out);
void table_print_json(const Table *table, size_t limit, FILE *out);
