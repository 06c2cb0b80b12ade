/* How the structures of rows.h map to SQL. The writer and the reader know no table by name. */
#pragma once

#include "format/rows.h"

typedef enum {
    COLUMN_SIGNED,
    COLUMN_UNSIGNED, /* SQL sees a value of 2^63 or more as negative */
    COLUMN_ID,
    COLUMN_OPTIONAL_ID,
    COLUMN_REAL,
    COLUMN_TEXT,
    COLUMN_PATH, /* text that must keep its bytes, whether or not they are UTF-8 */
    COLUMN_BLOB,
} ColumnType;

typedef struct {
    const char *name;
    ColumnType type;
    uint16_t offset, size;
    TableId target; /* of an id */
    uint32_t last;  /* the highest value of an enumeration or a flag; else 0 */
} Column;

typedef struct {
    const char *name;
    size_t row_size;
    const Column *columns; /* all but the id */
    size_t column_count;
} TableLayout;

const TableLayout *table_layout(TableId table);

/* "a,b,c", for SQL. The caller frees it. */
char *table_layout_names(const TableLayout *layout);

static inline bool column_is_text(const Column *column)
{
    return column->type == COLUMN_TEXT || column->type == COLUMN_PATH;
}

static inline bool column_is_id(const Column *column)
{
    return column->type == COLUMN_ID || column->type == COLUMN_OPTIONAL_ID;
}

static inline int64_t column_get_integer(const Column *column, const void *row)
{
    const void *field = (const char *)row + column->offset;
    switch (column->size) {
    case sizeof(uint8_t):
        return *(const uint8_t *)field;
    case sizeof(uint16_t):
        return *(const uint16_t *)field;
    case sizeof(uint32_t):
        if (column->type == COLUMN_SIGNED)
            return *(const int32_t *)field;
        return *(const uint32_t *)field;
    default:
        return *(const int64_t *)field;
    }
}

/* False if the field cannot hold the value. */
static inline bool column_set_integer(const Column *column, void *row, int64_t value)
{
    void *field = (char *)row + column->offset;
    switch (column->size) {
    case sizeof(uint8_t):
        *(uint8_t *)field = (uint8_t)value;
        break;
    case sizeof(uint16_t):
        *(uint16_t *)field = (uint16_t)value;
        break;
    case sizeof(uint32_t):
        *(uint32_t *)field = (uint32_t)value;
        break;
    default:
        *(int64_t *)field = value;
    }
    return column_get_integer(column, row) == value && (!column->last || value <= column->last);
}
