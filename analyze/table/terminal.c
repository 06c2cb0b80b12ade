/* Tables for people to read, fitted to a terminal's width. */
#include "analyze/table/print.h"
#include "analyze/text.h"

#include <math.h>

enum {
    GAP = 2,
    SHORT_DECIMALS = 3,
    WANTED_NAME_WIDTH = 36, /* optional columns are dropped to keep this much */
    LEAST_NAME_WIDTH = 12,
    MAX_TEXT_WIDTH = 24, /* of other text, if the terminal is too narrow */
    LEAST_TEXT_WIDTH = 12,
    MAX_INDENT = 60,
};

#define SMALL_NANOSECONDS 1e8 /* a page with no time above this keeps all the decimals */
#define HOT_SHARE 0.10

#define BOLD "\033[1m"
#define DIM "\033[2m"
#define HOT "\033[31m"
#define PLAIN "\033[0m"

/* A column as it is shown: its heading, then the rows. */
typedef struct {
    const TableColumn *column;
    size_t index;
    GPtrArray *texts;
    size_t width;
} Strip;

typedef struct {
    const Table *table;
    const TableStyle *style;
    GArray *rows; /* of size_t: those that are shown */
    GPtrArray *strips;
    GPtrArray *branches; /* by row; NULL unless it is a tree */
    int time_decimals;
} Page;

static bool is_text(const TableColumn *column)
{
    return column->type == CELL_TEXT || column->type == CELL_NAME;
}

static void append_grouped(GString *to, const char *number)
{
    const char *digits = number + (*number == '-');
    size_t count = strspn(digits, "0123456789");
    g_string_append_len(to, number, digits - number);
    for (size_t i = 0; i < count; i++) {
        if (i && (count - i) % 3 == 0)
            g_string_append_c(to, ',');
        g_string_append_c(to, digits[i]);
    }
    g_string_append(to, digits + count);
}

static void append_cell(GString *to, const TableColumn *column, const Cell *cell, int decimals)
{
    char number[CELL_TEXT_SIZE];
    if (cell->kind == VALUE_NONE)
        return;
    if (cell->kind == VALUE_TEXT) {
        text_append_printable(to, cell->text);
    } else if (column->type == CELL_FRACTION) {
        g_string_append_printf(to, "%.2f%%", 100 * cell_number(cell));
    } else if (column->type == CELL_FLAG) {
        g_string_append(to, cell_number(cell) != 0 ? "yes" : "no");
    } else {
        cell_format(cell, column->type, decimals, number);
        g_string_append(to, column->estimated ? "~" : "");
        if (column->type == CELL_COUNT)
            append_grouped(to, number);
        else
            g_string_append(to, number);
        if (column->total != 0)
            g_string_append_printf(to, " %5.1f%%", 100 * cell_number(cell) / column->total);
    }
}

static const Cell *page_cell(const Page *page, guint line, size_t column)
{
    return table_cell(page->table, g_array_index(page->rows, size_t, line), column);
}

/* All times on a page have the same decimals, so that they compare at a glance. */
static int page_time_decimals(const Page *page)
{
    double largest = 0;
    for (guint i = 0; i < page->table->columns->len; i++) {
        const TableColumn *column = table_column(page->table, i);
        for (guint line = 0;
             column->type == CELL_SECONDS && !column->hidden && line < page->rows->len; line++)
            largest = fmax(largest, fabs(cell_number(page_cell(page, line, i))));
    }
    return largest < SMALL_NANOSECONDS ? FULL_DECIMALS : SHORT_DECIMALS;
}

static GPtrArray *branches_new(const Table *table, const TableStyle *style)
{
    for (guint i = 0; i < table->columns->len; i++)
        if (table_column(table, i)->indents)
            return table_draw_branches(table, i, style->width ? style->width / 3 : MAX_INDENT);
    return NULL;
}

/* Line 0 is the heading. */
static const char *page_indent(const Page *page, const Strip *strip, guint line)
{
    if (!page->branches || !line || strip->column->type != CELL_NAME)
        return "";
    return page->branches->pdata[g_array_index(page->rows, size_t, line - 1)];
}

static void strip_add(Strip *strip, GString *text)
{
    strip->width = MAX(strip->width, text_width(text->str));
    g_ptr_array_add(strip->texts, g_string_free(text, FALSE));
}

static GString *heading_of(const TableColumn *column)
{
    GString *heading = g_string_new(NULL);
    text_append_printable(heading, column->heading ? column->heading : column->field);
    return heading;
}

static Strip *strip_new(const Page *page, size_t index)
{
    Strip *strip = g_new(Strip, 1);
    *strip =
        (Strip){table_column(page->table, index), index, g_ptr_array_new_with_free_func(g_free), 0};
    strip_add(strip, heading_of(strip->column));
    int decimals = strip->column->type == CELL_SECONDS ? page->time_decimals : SHORT_DECIMALS;
    for (guint line = 0; line < page->rows->len; line++) {
        GString *text = g_string_new(page_indent(page, strip, line + 1));
        append_cell(text, strip->column, page_cell(page, line, index), decimals);
        strip_add(strip, text);
    }
    return strip;
}

static void strip_free(void *data)
{
    Strip *strip = data;
    g_ptr_array_unref(strip->texts);
    g_free(strip);
}

/* Numbers stay in their order, with the name after them. */
static void page_add_strips(Page *page)
{
    for (int names = 0; names <= 1; names++) {
        for (guint i = 0; i < page->table->columns->len; i++) {
            const TableColumn *column = table_column(page->table, i);
            if (!column->hidden && !column->indents && (column->type == CELL_NAME) == names)
                g_ptr_array_add(page->strips, strip_new(page, i));
        }
    }
}

/* What the page needs if its last column gives way as far as it should. */
static size_t page_least_width(const Page *page)
{
    size_t width = 0;
    for (guint i = 0; i < page->strips->len; i++) {
        const Strip *strip = page->strips->pdata[i];
        bool last = i + 1 == page->strips->len;
        width += !last                    ? strip->width + GAP
                 : is_text(strip->column) ? MIN(strip->width, WANTED_NAME_WIDTH)
                                          : strip->width;
    }
    return width;
}

static void page_drop_optional(Page *page, bool text)
{
    for (guint i = page->strips->len; i-- > 0 && page_least_width(page) > page->style->width;) {
        Strip *strip = page->strips->pdata[i];
        size_t excess = page_least_width(page) - page->style->width;
        if (!strip->column->optional || is_text(strip->column) != text || page->strips->len == 1)
            continue;
        if (text && i + 1 < page->strips->len && strip->width >= LEAST_TEXT_WIDTH + excess)
            strip->width -= excess;
        else
            g_ptr_array_remove_index(page->strips, i);
    }
}

static void page_fit(Page *page)
{
    size_t room = page->style->width;
    for (guint i = 0; i + 1 < page->strips->len && page_least_width(page) > room; i++) {
        Strip *strip = page->strips->pdata[i];
        if (is_text(strip->column))
            strip->width = MIN(strip->width, MAX_TEXT_WIDTH);
    }
    page_drop_optional(page, false);
    page_drop_optional(page, true);

    Strip *last = page->strips->pdata[page->strips->len - 1];
    size_t before = page_least_width(page) - MIN(last->width, WANTED_NAME_WIDTH);
    if (is_text(last->column))
        last->width = MIN(last->width, MAX(room, before + LEAST_NAME_WIDTH) - before);
}

static const char *page_colour(const Page *page, const Strip *strip, guint line)
{
    if (!page->style->colour)
        return NULL;
    if (line == 0)
        return BOLD;
    bool hot =
        line > page->table->head && strip->column->total != 0 &&
        cell_number(page_cell(page, line - 1, strip->index)) / strip->column->total >= HOT_SHARE;
    return hot ? HOT : NULL;
}

static void print_trimmed(GString *text, FILE *out)
{
    while (text->len && text->str[text->len - 1] == ' ')
        g_string_truncate(text, text->len - 1);
    fprintf(out, "%s\n", text->str);
}

static void page_print_line(const Page *page, guint line, FILE *out)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < page->strips->len; i++) {
        const Strip *strip = page->strips->pdata[i];
        const char *whole = strip->texts->pdata[line], *colour = page_colour(page, strip, line);
        const char *indent = page_indent(page, strip, line);
        size_t room = strip->width - MIN(text_width(indent), strip->width);
        g_autofree char *fitted = text_shorten(whole + strlen(indent), room);
        int padding = (int)room - (int)text_width(fitted);
        bool left = is_text(strip->column), last = i + 1 == page->strips->len;
        g_string_append_printf(text, "%*s%s%s%s%s%*s", left ? 0 : MAX(padding, 0), "", indent,
                               colour ? colour : "", fitted, colour ? PLAIN : "",
                               last ? 0 : GAP + (left ? MAX(padding, 0) : 0), "");
    }
    print_trimmed(text, out);
}

static void print_note(const char *note, const TableStyle *style, FILE *out)
{
    g_autoptr(GString) text = g_string_new(style->colour ? DIM : "");
    text_append_printable(text, note);
    fprintf(out, "%s%s\n", text->str, style->colour ? PLAIN : "");
}

static void page_print_rows(Page *page, FILE *out)
{
    if (page->style->width)
        page_fit(page);
    for (guint line = 0; line <= page->rows->len; line++)
        page_print_line(page, line, out);
    size_t left_out = table_row_count(page->table) - page->rows->len;
    g_autofree char *note =
        g_strdup_printf("(%zu more row%s; --limit 0 shows all)", left_out, left_out > 1 ? "s" : "");
    if (left_out)
        print_note(note, page->style, out);
}

static void page_print_record(const Page *page, FILE *out)
{
    size_t width = 0;
    for (guint i = 0; i < page->strips->len; i++)
        width = MAX(width, text_width(((Strip *)page->strips->pdata[i])->texts->pdata[0]));
    for (guint i = 0; i < page->strips->len; i++) {
        char **texts = (char **)((Strip *)page->strips->pdata[i])->texts->pdata;
        if (*texts[1])
            fprintf(out, "%s%*s%s\n", texts[0], (int)(width + GAP - text_width(texts[0])), "",
                    texts[1]);
    }
}

void table_print_text(const Table *table, const TableStyle *style, FILE *out)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t row = 0; row < table_row_count(table);
         row = table_next_row(table, style->limit, row))
        g_array_append_val(rows, row);
    g_autoptr(GPtrArray) strips = g_ptr_array_new_with_free_func(strip_free);
    g_autoptr(GPtrArray) branches = branches_new(table, style);
    Page page = {table, style, rows, strips, branches, 0};
    page.time_decimals = page_time_decimals(&page);
    page_add_strips(&page);
    if (table->title)
        fprintf(out, "%s\n\n", table->title);
    if (table->record)
        page_print_record(&page, out);
    else
        page_print_rows(&page, out);
    for (guint i = 0; i < table->notes->len; i++)
        print_note(table->notes->pdata[i], style, out);
}
