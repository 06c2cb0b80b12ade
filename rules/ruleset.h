/* A rule file: what to compare, how closely, and which functions make up a row. */
#pragma once

#include "rules/input.h"
#include "rules/kind.h"

enum {
    RULESET_MAX_COMPARISONS = 64,
    RULESET_MAX_TERMS = 100000,
};

typedef struct {
    Kind kind;
    unsigned acct_column;
    char *metric; /* a listing's column or an experiment's metric; NULL lets the kind choose */
    char *label;
    char *origin; /* "file:line", for errors */
} Comparison;

/* What the rules say of a kind's tolerance. NAN where they are silent. */
typedef struct {
    double range;
    double limit; /* percent */
} Bounds;

typedef struct {
    GPtrArray *comparisons;   /* Comparison */
    GHashTable *calculations; /* a row's name -> its terms */
    Bounds bounds[KIND_NONE];
} Ruleset;

Ruleset *ruleset_new(void);
void ruleset_free(Ruleset *rules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ruleset, ruleset_free)

bool ruleset_parse(Ruleset *rules, Input *input, GError **error);

/* Adds a comparison that leaves its metric and label to the kind. */
Comparison *ruleset_compare(Ruleset *rules, Kind kind, unsigned acct_column, const char *path,
                            unsigned line);

/* The functions that give a row its profile value, '-' before those to subtract; or NULL. */
char **ruleset_terms(const Ruleset *rules, const char *row);

static inline const char *term_function(const char *term)
{
    return term + (*term == '-');
}
