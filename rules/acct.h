/* An accounting file: what a program measured of its own functions. doc/accuracy.md has the form.
 */
#pragma once

#include "rules/input.h"
#include "rules/kind.h"

enum {
    ACCT_MAX_ROWS = 100000
};

/* The lines of one name and interval, added up. */
typedef struct {
    char *name;
    unsigned interval; /* from 1, or 0 for the whole run */
    unsigned lines;
    bool advisory;   /* a Y row */
    double values[]; /* by column; column 0, the flag, is unused */
} AcctRow;

/* The `_line` fields hold the first line of their sort, or 0. */
typedef struct {
    Kind kind; /* by its title */
    unsigned negative_line;
    unsigned fraction_line; /* a value that is not whole, or may be a grouped "1,000" */
} AcctColumn;

typedef struct {
    char *path;
    GPtrArray *rows;  /* AcctRow, at least one, by name and interval */
    unsigned columns; /* of numbers, which count from 1 */
    unsigned titles;  /* how many of them the header names */
    AcctColumn column[INPUT_MAX_COLUMNS + 1];
    unsigned header_line, lost_signal_line;
    double mhz;      /* as the preamble states it, or 0 */
    double rounding; /* how far printing may have moved one value */
} Acct;

/* `interval_column`, unless 0, numbers each row's part of the run. */
Acct *acct_parse(Input *input, unsigned interval_column, GError **error);
void acct_free(Acct *acct);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Acct, acct_free)
