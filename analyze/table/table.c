#include "analyze/table/print.h"

#include <inttypes.h>
#include <math.h>

static void column_free(void *data)
{
    TableColumn *column = data;
    g_free(column->field);
    g_free(column);
}

Table *table_new(void)
{
    Table *table = g_new0(Table, 1);
    table->columns = g_ptr_array_new_with_free_func(column_free);
    table->cells = g_array_new(FALSE, FALSE, sizeof(Cell));
    table->strings = g_string_chunk_new(1 << 14);
    table->notes = g_ptr_array_new_with_free_func(g_free);
    return table;
}

void table_free(Table *table)
{
    if (!table)
        return;
    g_ptr_array_unref(table->columns);
    g_array_unref(table->cells);
    g_string_chunk_free(table->strings);
    g_ptr_array_unref(table->notes);
    g_free(table->title);
    g_free(table);
}

TableColumn *table_add_column(Table *table, const char *field, CellType type)
{
    TableColumn *column = g_new(TableColumn, 1);
    *column = (TableColumn){.field = g_strdup(field), .type = type};
    g_ptr_array_add(table->columns, column);
    return column;
}

static void table_put(Table *table, Cell cell)
{
    g_array_append_val(table->cells, cell);
}

void table_put_text(Table *table, const char *text)
{
    if (!text) {
        table_put_none(table);
        return;
    }
    g_autofree char *valid = g_utf8_validate(text, -1, NULL) ? NULL : g_utf8_make_valid(text, -1);
    table_put(table, (Cell){VALUE_TEXT,
                            .text = g_string_chunk_insert(table->strings, valid ? valid : text)});
}

void table_put_number(Table *table, double number)
{
    table_put(table, (Cell){isfinite(number) ? VALUE_NUMBER : VALUE_NONE, .number = number});
}

void table_put_integer(Table *table, uint64_t integer)
{
    table_put(table, (Cell){VALUE_INTEGER, .integer = integer});
}

void table_put_none(Table *table)
{
    table_put(table, (Cell){.kind = VALUE_NONE});
}

void table_add_note(Table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(table->notes, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

size_t table_row_count(const Table *table)
{
    return table->columns->len ? table->cells->len / table->columns->len : 0;
}

const Cell *table_cell(const Table *table, size_t row, size_t column)
{
    return &g_array_index(table->cells, Cell, row * table->columns->len + column);
}

int table_find_column(const Table *table, const char *field)
{
    for (guint i = 0; i < table->columns->len; i++)
        if (g_str_equal(table_column(table, i)->field, field))
            return (int)i;
    return -1;
}

typedef struct {
    const Table *table;
    size_t column;
    int direction;
} Order;

static int compare_rows(const void *first, const void *second, void *data)
{
    const Order *order = data;
    const Cell *a = table_cell(order->table, *(const size_t *)first, order->column);
    const Cell *b = table_cell(order->table, *(const size_t *)second, order->column);
    if (a->kind == VALUE_NONE || b->kind == VALUE_NONE)
        return (a->kind == VALUE_NONE) - (b->kind == VALUE_NONE);
    if (a->kind == VALUE_TEXT && b->kind == VALUE_TEXT)
        return strcmp(a->text, b->text);
    if (a->kind == VALUE_INTEGER && b->kind == VALUE_INTEGER)
        return order->direction * ((a->integer > b->integer) - (a->integer < b->integer));
    double x = cell_number(a), y = cell_number(b);
    return order->direction * ((x > y) - (x < y));
}

/* Puts row order[i] in the place of the body's row i. It follows each cycle, as a copy of a large
 * table would cost more than the sorting. */
static void permute_rows(Table *table, size_t *order, size_t count)
{
    size_t width = table->columns->len, size = width * sizeof(Cell);
    Cell *body = &g_array_index(table->cells, Cell, table->head * width);
    g_autofree Cell *spare = g_malloc(size);
    for (size_t first = 0; first < count; first++) {
        memcpy(spare, body + first * width, size);
        for (size_t to = first, from; (from = order[to] - table->head) != to; to = from) {
            memcpy(body + to * width, from == first ? spare : body + from * width, size);
            order[to] = table->head + to;
        }
    }
}

void table_sort(Table *table, size_t column)
{
    size_t rows = table_row_count(table);
    if (rows <= table->head + table->foot)
        return;
    size_t count = rows - table->head - table->foot;
    g_autofree size_t *sorted = g_new(size_t, count);
    for (size_t i = 0; i < count; i++)
        sorted[i] = table->head + i;
    CellType type = table_column(table, column)->type;
    Order order = {table, column, type == CELL_ID || type == CELL_ADDRESS ? 1 : -1};
    g_qsort_with_data(sorted, (gint)count, sizeof *sorted, compare_rows, &order);
    permute_rows(table, sorted, count);
}

size_t table_next_row(const Table *table, size_t limit, size_t row)
{
    size_t body_end = table_row_count(table) - table->foot;
    return limit && row + 1 >= table->head + limit && row + 1 < body_end ? body_end : row + 1;
}

/* printf's %f is exact and slow, and a large table has millions of numbers. */
static void format_decimal(char *to, double value, int decimals)
{
    int64_t unit = 1;
    for (int i = 0; i < decimals; i++)
        unit *= 10;
    if (fabs(value) * (double)unit >= 1e18) {
        g_snprintf(to, CELL_TEXT_SIZE, "%.17g", value);
        return;
    }
    int64_t scaled = llround(value * (double)unit), rest = llabs(scaled);
    char digits[CELL_TEXT_SIZE], *first = digits + sizeof digits - 1;
    *first = '\0';
    for (int place = 0; rest || place <= decimals; place++, rest /= 10) {
        if (place && place == decimals)
            *--first = '.';
        *--first = (char)('0' + rest % 10);
    }
    if (scaled < 0)
        *--first = '-';
    g_strlcpy(to, first, CELL_TEXT_SIZE);
}

void cell_format(const Cell *cell, CellType type, int decimals, char to[CELL_TEXT_SIZE])
{
    if (type == CELL_FLAG)
        g_strlcpy(to, cell_number(cell) != 0 ? "true" : "false", CELL_TEXT_SIZE);
    else if (type == CELL_ADDRESS)
        g_snprintf(to, CELL_TEXT_SIZE, "0x%" PRIx64, cell->integer);
    else if (type == CELL_SECONDS)
        format_decimal(to, cell_number(cell) / 1e9, decimals);
    else if (type == CELL_REAL || type == CELL_FRACTION)
        format_decimal(to, cell_number(cell), decimals);
    else if (cell->kind == VALUE_INTEGER)
        g_snprintf(to, CELL_TEXT_SIZE, "%" PRIu64, cell->integer);
    else
        format_decimal(to, cell->number, 0);
}

void table_print(const Table *table, const TableStyle *style, FILE *out)
{
    if (style->format == FORMAT_TEXT) {
        table_print_text(table, style, out);
        return;
    }
    (style->format == FORMAT_CSV ? table_print_csv : table_print_json)(table, style->limit, out);
    for (guint i = 0; i < table->notes->len; i++)
        g_message("%s", (const char *)table->notes->pdata[i]);
}
