/* Answers the judge's questions from an experiment. */
#pragma once

#include "analyze/model/profile.h"
#include "rules/names.h"
#include "rules/source.h"

typedef struct {
    Source source;
    Profile *profile;
    Filter filter;        /* what the profile's selection goes back to after an interval's */
    double mhz;           /* turns cycles into seconds; 0 if unknown */
    NameIndex *functions; /* by their ids */
} ProfileSource;

/* `mhz`, unless 0, overrides the recorded clock rate. */
ProfileSource *profile_source_new(Profile *profile, const Filter *filter, double mhz);
void profile_source_free(ProfileSource *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProfileSource, profile_source_free)

/* The sampled metric that a comparison reads, or NULL if it reads probes or nothing. */
const Metric *profile_source_metric(const ProfileSource *source, const Comparison *comparison);

/* The functions that a name, which may be mangled, stands for, as name_index_find gives them. */
GArray *profile_source_find(const ProfileSource *source, const char *name);
