/* What --source and --disasm share: the function that they show, and the margin of metrics. */
#pragma once

#include "analyze/code/code.h"
#include "analyze/code/sources.h"
#include "analyze/report/columns.h"

typedef struct {
    Request *request;
    const Profile *profile;
    Code *code;
    Sources *sources;
    bool *functions;   /* by id: those that the argument names */
    GPtrArray *bodies; /* located: those that are the function's own, or that it is inlined into */
    GHashTable *owned; /* from each of them to the function whose own it is, or to 0 */
    GHashTable *named; /* from a name in the debug information to its function, or to 0 */

    Table *table;
    Tally *tally;
    MetricColumns *columns;
    guint margin_width;
    const double *values; /* inclusive, by key */
    double hottest;
    Id idle_key; /* which no sample has */
} Subject;

bool subject_init(Subject *subject, Request *request, GError **error);
void subject_clear(Subject *subject);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Subject, subject_clear)

/* The outermost of a frame's sites that is in the function, or 0. */
Id subject_site(const Subject *subject, Id frame);

/* The function, if it is the one at this level of a step's inlined calls; else 0. */
Id subject_function_at(Subject *subject, const Body *body, const Step *step, guint level);

/* Adds the margin's columns to the table. `keys` are as for a tally, with a row for each. */
bool subject_add_margin(Subject *subject, const Id *keys, Id key_count, GError **error);

/* Puts the margin's cells: a key's metrics and whether it is hot. Key 0 is a row without samples.
 */
void subject_put_margin(Subject *subject, Id key);

/* Adds a row that only text has, such as a heading. It goes in the last column. */
void subject_put_caption(Subject *subject, const char *format, ...) G_GNUC_PRINTF(2, 3);

bool subject_print(Subject *subject, GError **error);
