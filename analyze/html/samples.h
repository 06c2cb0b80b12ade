/* The bulk of the page's data: the call tree and the samples, in a form that a script reads
 * quickly.
 *
 * It is base64 of unsigned LEB128 numbers. First come the count of nodes and, in preorder, each
 * one's depth and function. Then come the count of series and, for each, its thread, its event, its
 * count of rows and each row's node, line, tick and weight. A tick is 1/65536 of the duration. */
#pragma once

#include "analyze/model/profile.h"

#include <stdio.h>

/* `lines` gives each site, by its id, the number by which the page knows its line. */
void page_write_samples(FILE *out, const Profile *profile, const Id *lines, int64_t duration);
