/* Address ranges in a GArray, sorted once and then searched. Private to this folder. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    uint64_t start;
    uint32_t size;
    uint32_t item; /* the owner's to use */
} Span;

GArray *spans_new(void);
void spans_add(GArray *spans, uint64_t start, uint64_t size, uint32_t item);

/* By start. Equal ones keep their order. */
void spans_sort(GArray *spans);

/* How many spans start at or below `address`. */
size_t spans_upto(const GArray *spans, uint64_t address);

/* The last span that starts at or below `address`, if it holds it. */
const Span *spans_find(const GArray *spans, uint64_t address);

static inline const Span *spans_at(const GArray *spans, size_t index)
{
    return &g_array_index(spans, Span, index);
}

static inline uint64_t span_end(const Span *span)
{
    return span->start + span->size;
}
