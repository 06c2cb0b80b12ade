/* The memory segments of one process, which are seen many times and have one row each. */
#pragma once

#include "format/writer.h"

typedef struct Segments Segments;

Segments *segments_new(Writer *writer, Id process);
void segments_free(Segments *segments);

/* Adds a sighting. One of the same kind and path and in the same place as an earlier one is that
 * segment again, perhaps grown: references add up, and resident bytes are the most that were seen.
 */
void segments_add(Segments *segments, const SegmentRow *sighting);

/* The kind of a mapping of which nothing more is known. */
SegmentKind segment_kind_of(bool in_file, bool writable, bool executable);
