/* The source lines that samples fell on, with the text of the hot ones and their neighbours. */
#pragma once

#include "analyze/report.h"

#include <jansson.h>

/* Adds `files` and `lines` to the page's data. Returns, for the caller to free, each site's element
 * in `lines`; that is 0 if the site has no line or no sample of its own. */
Id *page_add_lines(json_t *data, const Request *request, const GPtrArray *metrics, GError **error);
