/* What a report fills, to be printed as text, CSV or JSON. Add the columns, then the cells from
 * left to right, row after row. A table copies its text, and escapes it when it prints. */
#pragma once

#include "format/error.h"

#include <stdint.h>
#include <stdio.h>

typedef enum {
    CELL_TEXT,
    CELL_NAME,    /* text that a terminal shows last, and shortened to fit: one column at most */
    CELL_SECONDS, /* given in nanoseconds */
    CELL_COUNT,   /* a number is rounded */
    CELL_ID,      /* a pid or a line: an integer without separators, which sorts upwards */
    CELL_REAL,
    CELL_FRACTION, /* text shows it as a percentage */
    CELL_ADDRESS,  /* given as an integer; hex, and in JSON a string */
    CELL_FLAG,     /* given as an integer */
} CellType;

typedef struct {
    char *field;
    CellType type;
    /* These concern text alone. */
    const char *heading; /* in place of the field; must outlive the table */
    double total;        /* if not 0, each cell's share of it is shown too */
    bool hidden;
    bool optional;  /* dropped if the terminal is too narrow: numbers first, from the right */
    bool estimated; /* marked with a ~ */
    bool indents;   /* the depth in a tree, from 0, which is drawn before the name */
} TableColumn;

typedef struct {
    enum {
        VALUE_NONE,
        VALUE_TEXT,
        VALUE_NUMBER,
        VALUE_INTEGER
    } kind;
    union {
        const char *text;
        double number;
        uint64_t integer;
    };
} Cell;

typedef struct {
    GPtrArray *columns;
    GArray *cells;
    GStringChunk *strings;
    GPtrArray *notes;
    char *title;       /* printable lines that go above a text table; the table frees it */
    size_t head, foot; /* rows such as <Total>, which sorting and limits leave alone */
    bool record;       /* one row, printed as an object or as a line for each field */
    bool whole;        /* text shows every row by default, and not just the top ones */
} Table;

typedef enum {
    FORMAT_TEXT,
    FORMAT_CSV,
    FORMAT_JSON,
} TableFormat;

typedef struct {
    TableFormat format;
    size_t limit; /* of rows; 0 for all */
    size_t width; /* of the terminal; 0 if it is not one */
    bool colour;
} TableStyle;

Table *table_new(void);
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* The result is for setting the column's other members. */
TableColumn *table_add_column(Table *table, const char *field, CellType type);

void table_put_text(Table *table, const char *text); /* NULL is none */
void table_put_number(Table *table, double number);  /* NaN is none */
void table_put_integer(Table *table, uint64_t integer);
void table_put_none(Table *table); /* blank, or JSON's null */

/* A sentence that goes under a text table. With CSV and JSON it goes to g_message. */
void table_add_note(Table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

size_t table_row_count(const Table *table);
const Cell *table_cell(const Table *table, size_t row, size_t column);

/* The index of a column, or -1. */
int table_find_column(const Table *table, const char *field);

/* Quantities go downwards and everything else upwards. Equal rows keep their order. */
void table_sort(Table *table, size_t column);

void table_print(const Table *table, const TableStyle *style, FILE *out);
