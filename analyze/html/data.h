/* What the page knows besides its samples, as JSON. Its arrays count from 0, so the row of id N is
 * element N - 1, except that functions and lines keep a blank element 0. */
#pragma once

#include "analyze/report.h"

#include <jansson.h>

typedef struct {
    json_t *json;
    Id *lines;        /* by site: its element in the array of lines */
    int64_t duration; /* of the timeline */
} PageData;

/* `first` is the metric that the page opens with. */
bool page_data_init(PageData *data, const Request *request, const Metric *first, GError **error);
void page_data_clear(PageData *data);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PageData, page_data_clear)

/* A new object with a table's `rows` and `notes`. */
json_t *page_table(const Table *table);
