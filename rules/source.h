/* What the judge asks of a profile. A gprofng listing is one source, and an experiment another. */
#pragma once

#include "rules/ruleset.h"

/* A function's inclusive value, and what is known of its sampling error, all in the kind's unit. */
typedef struct {
    double value;
    double grain;    /* what one sample weighs; 0 if the value was counted exactly */
    double variance; /* of the value, as far as its own samples show */
    double lump;     /* the largest weight that may have gone to a wrong function in one piece */
    double surplus;  /* what the value may have in excess, from one such piece or stolen time */
    double deficit;  /* what it may lack, as its share of the time stolen elsewhere */
} Reading;

typedef struct {
    const char *name;
    unsigned interval; /* from 1, or 0 for the whole run */
} Subject;

typedef struct {
    bool has_caller;
    GPtrArray *callees; /* names, which the source owns */
} Calls;

typedef struct Source Source;

struct Source {
    /* Fills a zeroed reading for each subject. An absent function is 0, and a metric that the
     * profile lacks is an error. */
    bool (*read)(Source *source, const Comparison *comparison, const Subject *subjects,
                 Reading *readings, size_t count, GError **error);

    /* Adds what is known of `root`'s direct calls. */
    bool (*calls)(Source *source, const char *root, Calls *calls, GError **error);

    /* Whether to compare a kind that only the accounting file's header asks for. NULL: always. */
    bool (*offers)(Source *source, Kind kind);

    double lost; /* the share of the samples that the recorder lost */
};
