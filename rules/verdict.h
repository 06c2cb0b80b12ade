/* The judge: compares an accounting file with a profile and says whether they agree. */
#pragma once

#include "rules/acct.h"
#include "rules/tolerance.h"

typedef struct {
    bool strict, average;
    const char *callees_of; /* or NULL */
    bool allow_unknown;     /* no STATUS_UNKNOWN_TIME */
    bool allow_missing;     /* no STATUS_MISSING */
} Terms;

typedef struct {
    const AcctRow *acct;
    char **terms;  /* of its calculation rule, or NULL */
    bool average;  /* its first values are the mean over the rows, not the program's own */
    Score cells[]; /* one per comparison */
} VerdictRow;

/* A failed check other than a cell's. */
typedef struct {
    Status status;
    char *message;
    const char *function; /* worth a closer look, or NULL */
} Fault;

typedef struct {
    const Ruleset *rules;
    Terms terms;
    Status status;
    GPtrArray *rows;   /* VerdictRow, by name; then all of them again, if against their average */
    GPtrArray *faults; /* Fault, in the order found */
} Verdict;

/* Rules without a comparison gain those of the file's header. The verdict borrows from `acct`,
 * `rules` and `terms`. An error means that nothing could be compared. */
Verdict *verdict_new(const Acct *acct, Ruleset *rules, Source *source, const Terms *terms,
                     GError **error);
void verdict_free(Verdict *verdict);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Verdict, verdict_free)

static inline unsigned verdict_columns(const Verdict *verdict)
{
    return verdict->rules->comparisons->len;
}

static inline const Comparison *verdict_comparison(const Verdict *verdict, unsigned column)
{
    return verdict->rules->comparisons->pdata[column];
}

/* The test of a cell that counts under the verdict's terms. */
static inline const Test *verdict_test(const Verdict *verdict, const Score *cell)
{
    return verdict->terms.strict ? &cell->strict : &cell->fixed;
}

/* Whether a cell is marked `x`: out of range, and not in a Y row. */
bool verdict_marks(const Verdict *verdict, const VerdictRow *row, unsigned column);
bool verdict_marks_row(const Verdict *verdict, const VerdictRow *row);

/* What a cell does to the exit code. A marked cell agrees only if the terms allow its fault. */
Status verdict_cell_status(const Verdict *verdict, const VerdictRow *row, unsigned column);
