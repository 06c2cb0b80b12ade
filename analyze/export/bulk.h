/* For exports that write a row for each of millions of samples or stacks. */
#pragma once

#include "format/rows.h"

#include <glib.h>
#include <stdio.h>

enum {
    DECIMAL_SIZE = 20,
    SCOUT_LEAD = 32,
    BULK_CHUNK = 1 << 18,
};

/* Spells a number so that it ends before `end`, and returns its start. printf would take half of
 * an export's time. */
static inline char *decimal_before(char *end, int64_t value)
{
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do
        *--end = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0)
        *--end = '-';
    return end;
}

static inline void bulk_append_number(GString *text, int64_t value, char separator)
{
    char digits[DECIMAL_SIZE + 1], *start = decimal_before(digits + DECIMAL_SIZE, value);
    digits[DECIMAL_SIZE] = separator;
    g_string_append_len(text, start, digits + sizeof digits - start);
}

/* Writes the text and empties it, if it has `least` bytes. stdio alone makes a call for every page.
 */
static inline void bulk_write(GString *text, size_t least, FILE *out)
{
    if (text->len < least)
        return;
    fwrite(text->str, 1, text->len, out);
    g_string_truncate(text, 0);
}

/* Climbing a large tree waits for memory at every step. A scout climbs from the next SCOUT_LEAD
 * nodes side by side, so that those waits overlap and each path is in the cache when it is due. */
typedef struct {
    Id at[SCOUT_LEAD];
    size_t sent;
} Scout;

/* `rows` is an array by id, whose elements have a `parent`. */
#define scout_send(scout, rows, from)                                   \
    do {                                                                \
        for (Id *at = (scout)->at; at < (scout)->at + SCOUT_LEAD; at++) \
            __builtin_prefetch(&(rows)[ *at = (rows)[*at].parent]);     \
        (scout)->at[(scout)->sent++ % SCOUT_LEAD] = (from);             \
    } while (0)
