/* Places the system time that an ordinary user may not sample.
 *
 * A gap, the dropped ticks between two known stacks, goes to <Kernel> under the deepest frame that
 * the two share. That alone would cost a function that lives in the kernel the gap at each of its
 * ends. So where a run of gaps has all been under one deeper frame, that frame keeps as much of
 * the gap beside the run as gaps of its own suggest. A gap therefore waits for a few successors. */
#pragma once

#include "collect/sample/books.h"

enum {
    GAPS_RUN = 8
};

typedef struct {
    Stamp stamp;
    Id common; /* of the stacks at its ends */
    int64_t weight;
    Waited preempted;
} Gap;

/* Start from NULL. It exists only while the thread has had a gap lately. */
typedef struct Gaps Gaps;

/* Whether gaps_add wants to hear even of stacks that have no gap between them. */
static inline bool gaps_are_open(const Gaps *gaps)
{
    return gaps != NULL;
}

void gaps_add(Gaps **gaps, Books *books, Gap gap);

/* Writes the gaps that still wait, and frees them. */
void gaps_flush(Gaps **gaps, Books *books);
