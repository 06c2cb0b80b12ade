/* The kinds of comparison. */
#pragma once

#include <stdbool.h>

typedef enum {
    KIND_COUNT,
    KIND_TOTAL,
    KIND_CPU,
    KIND_CYCLES,
    KIND_CYCLES1,
    KIND_SYNC,
    KIND_NONE,
} Kind;

const char *kind_name(Kind kind);

/* The kind of this name, in any letter case. */
Kind kind_named(const char *name);

/* The kind of time that a column's title speaks of: "Total CPU" is KIND_CPU. */
Kind kind_of_title(const char *title);

static inline bool kind_is_time(Kind kind)
{
    return kind != KIND_COUNT && kind != KIND_NONE;
}
