/* A verdict as text. Tables and lists are laid out as gprofng's checker lays them out, since
 * people have scripts that read them. The caller frees each string. */
#pragma once

#include "rules/verdict.h"

/* diff.out. */
char *results_table(const Verdict *verdict);

/* The same rows for a terminal, under a plainer heading. */
char *results_screen(const Verdict *verdict);

/* discrepancy.out: a line for each marked cell. */
char *results_discrepancies(const Verdict *verdict);

/* erp_fsingle.scr: gprofng commands that show the functions at fault. */
char *results_script(const Verdict *verdict);

/* One line without its end: the outcome, the worst error and what --strict would say. */
char *results_summary(const Verdict *verdict);

/* A cell's name among all cells: "f", "f (interval 2)" or "f (average)". */
char *results_row_name(const VerdictRow *row);

/* A cell's figures in words. */
char *results_cell(const Verdict *verdict, const VerdictRow *row, unsigned column);
