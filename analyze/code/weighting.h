/* What --mix and --segments count: executed instructions, or else what was sampled. */
#pragma once

#include "analyze/report.h"

typedef struct {
    bool exact;
    const Metric *metric; /* of the instruction at the leaf of each stack */
    const char *name;     /* of the event behind it */
} Weighting;

bool weighting_choose(Weighting *weighting, const Request *request, GError **error);

/* Exact counts have no callers, so an instruction's inclusive count tells text nothing more. */
void weighting_hide_inclusive(const Profile *profile, Table *table);

/* Adds the column `weighted_by`, which is empty if the counts are exact, and a note to match. */
void weighting_add_column(const Weighting *weighting, Table *table);
void weighting_put(const Weighting *weighting, Table *table);
