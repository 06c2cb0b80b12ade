/* Tells a change from noise. This module knows numbers only; doc/comparing.md explains the model.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    SIDE_BASE,
    SIDE_NEW,
    SIDE_COUNT,
} Side;

typedef enum {
    CHANGE_NONE,
    CHANGE_SLOWER,
    CHANGE_FASTER,
} ChangeVerdict;

/* From this share of waiting for a CPU, a machine counts as busy. */
#define NOTABLE_CONTENTION 0.1

/* How the values were measured. */
typedef struct {
    unsigned runs[SIDE_COUNT];
    double period[SIDE_COUNT]; /* the weight of a sample */
    double second;             /* the weight of one second, or 0 if the values are not times */
    double contention;         /* runnable / (runnable + CPU time), on the busier side */
    bool exact;                /* counts that differ only if the work does */
} Measurement;

/* One function, or the total. */
typedef struct {
    double mean[SIDE_COUNT]; /* over the side's runs */
    double squares;          /* the runs' squared distances from their side's mean, summed */
    double margin;           /* half the width of the confidence interval */
    ChangeVerdict verdict;
} Change;

static inline double change_delta(const Change *change)
{
    return change->mean[SIDE_NEW] - change->mean[SIDE_BASE];
}

/* Adds a side's run number `run`, counted from 0. Every run must be added, in order. */
void change_add_run(Change *change, Side side, unsigned run, double value);

/* Sets each margin and verdict. changes[0] is the total, and the others add up to it. The intervals
 * hold all together with 95% confidence. */
void changes_judge(Change *changes, size_t count, const Measurement *measurement);

/* The index of the change that makes the program slower by more than `percent`, or -1. */
ptrdiff_t changes_find_regression(const Change *changes, size_t count,
                                  const Measurement *measurement, double percent);
