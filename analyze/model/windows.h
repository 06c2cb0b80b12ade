/* The parts of a run's time that --time and --interval choose. Private to this folder. */
#pragma once

#include "analyze/model/profile.h"

/* Includes `to` and not `from`, because a sample is stamped with the end of what it measures. */
typedef struct {
    int64_t from, to;
} Window;

/* By run id, arrays of ascending windows that do not overlap. */
GPtrArray *windows_new(const Profile *profile, const Filter *filter, GError **error);

/* Appends to `selection` what the windows hold of a sample. */
void windows_clip(const GArray *windows, const Profile *profile, const SampleRow *sample,
                  GArray *selection);

/* Reads "N" or "N-M". */
bool range_parse(const char *text, uint64_t *low, uint64_t *high);
