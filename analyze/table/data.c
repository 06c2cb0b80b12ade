/* Tables for programs to read: CSV and JSON. */
#include "analyze/table/print.h"
#include "analyze/text.h"

static void print_number(const Cell *cell, CellType type, FILE *out)
{
    char text[CELL_TEXT_SIZE];
    cell_format(cell, type, FULL_DECIMALS, text);
    fputs_unlocked(text, out);
}

void table_print_csv(const Table *table, size_t limit, FILE *out)
{
    guint columns = table->columns->len;
    for (guint i = 0; i < columns; i++) {
        text_write_csv(out, table_column(table, i)->field);
        putc_unlocked(i + 1 < columns ? ',' : '\n', out);
    }
    for (size_t row = 0; row < table_row_count(table); row = table_next_row(table, limit, row)) {
        for (guint i = 0; i < columns; i++) {
            const Cell *cell = table_cell(table, row, i);
            if (cell->kind == VALUE_TEXT)
                text_write_csv(out, cell->text);
            else if (cell->kind != VALUE_NONE)
                print_number(cell, table_column(table, i)->type, out);
            putc_unlocked(i + 1 < columns ? ',' : '\n', out);
        }
    }
}

static void print_json_value(const Cell *cell, CellType type, FILE *out)
{
    if (cell->kind == VALUE_NONE) {
        fputs_unlocked("null", out);
    } else if (cell->kind == VALUE_TEXT) {
        text_write_json(out, cell->text);
    } else {
        const char *quote = type == CELL_ADDRESS ? "\"" : "";
        fputs_unlocked(quote, out);
        print_number(cell, type, out);
        fputs_unlocked(quote, out);
    }
}

static void print_json_object(const Table *table, size_t row, FILE *out)
{
    for (guint i = 0; i < table->columns->len; i++) {
        fputs_unlocked(i ? ", " : "{", out);
        text_write_json(out, table_column(table, i)->field);
        fputs_unlocked(": ", out);
        print_json_value(table_cell(table, row, i), table_column(table, i)->type, out);
    }
    putc_unlocked('}', out);
}

void table_print_json(const Table *table, size_t limit, FILE *out)
{
    if (table->record) {
        print_json_object(table, 0, out);
        putc('\n', out);
        return;
    }
    putc('[', out);
    for (size_t row = 0; row < table_row_count(table); row = table_next_row(table, limit, row)) {
        fputs_unlocked(row ? ",\n" : "\n", out);
        print_json_object(table, row, out);
    }
    fputs("\n]\n", out);
}
