#include "format/object/spans.h"

#include <stdbool.h>

enum {
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS,
};

GArray *spans_new(void)
{
    return g_array_new(false, false, sizeof(Span));
}

void spans_add(GArray *spans, uint64_t start, uint64_t size, uint32_t item)
{
    Span span = {start, MIN(size, UINT32_MAX), item};
    g_array_append_val(spans, span);
}

static void sort_by_digit(const Span *from, Span *to, size_t count, int shift)
{
    uint32_t next[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        next[(from[i].start >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        next[digit] += next[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[next[(from[i].start >> shift) % DIGITS]++] = from[i];
}

/* A radix sort, because rec sorts a large program's symbols while samples wait. */
void spans_sort(GArray *spans)
{
    Span *all = (Span *)spans->data;
    uint64_t varying = 0;
    for (size_t i = 1; i < spans->len; i++)
        varying |= all[i].start ^ all[0].start;
    g_autofree Span *spare = g_new(Span, spans->len);
    Span *from = all;
    for (int shift = 0; shift < 64; shift += DIGIT_BITS) {
        if ((varying >> shift) % DIGITS == 0)
            continue;
        Span *to = from == all ? spare : all;
        sort_by_digit(from, to, spans->len, shift);
        from = to;
    }
    if (from != all)
        memcpy(all, from, spans->len * sizeof(Span));
}

size_t spans_upto(const GArray *spans, uint64_t address)
{
    size_t low = 0, high = spans->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (spans_at(spans, middle)->start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const Span *spans_find(const GArray *spans, uint64_t address)
{
    size_t count = spans_upto(spans, address);
    const Span *span = count ? spans_at(spans, count - 1) : NULL;
    return span && address - span->start < span->size ? span : NULL;
}
