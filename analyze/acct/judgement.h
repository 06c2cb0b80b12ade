/* Judges the request's experiment, or its --listing, against the file that --acct names. */
#pragma once

#include "analyze/acct/profile_source.h"
#include "analyze/report.h"
#include "rules/listing.h"
#include "rules/results.h"

typedef struct {
    Acct *acct;
    Ruleset *rules;
    Listing *listing; /* one of these two is NULL */
    ProfileSource *experiment;
    Verdict *verdict;
} Judgement;

/* The options that judgement_new reads, beside --acct. */
#define JUDGEMENT_OPTIONS                                                                         \
    {"rules", "FILE", "What to compare (default: rules.txt, or else the file's header)"},         \
        {"strict", NULL, "Allow each cell only its sampling error"},                              \
        {"callees-of", "ROOT", "Check that ROOT has a caller and calls each accounted function"}, \
        {"average", NULL, "Also compare each row with the mean of the rows"},                     \
    {                                                                                             \
        "interval-column", "N", "Compare each row with the interval that its column N numbers"    \
    }

/* Writes nothing. The code of an error in the domain STATUS_ERROR is the one to exit with. */
Judgement *judgement_new(const Request *request, GError **error);
void judgement_free(Judgement *judgement);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Judgement, judgement_free)

/* A row for each cell: name, metric, acct, profile, diff, error, range, advisory, failed. */
Table *judgement_table(const Judgement *judgement);
