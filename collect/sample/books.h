/* What the ledgers of all threads share, and the rows that they write. */
#pragma once

#include "collect/catalog.h"

typedef struct {
    Writer *writer;
    Catalog *catalog;
    Id events[ROLE_LOCK + 1]; /* by role, for the states of a thread */
    int64_t period;
    bool kernel_visible;
    int64_t last_loss; /* when samples were last lost or throttled */
    int64_t lost_time; /* the running time that has no ticks for that reason */
    GArray *stalls; /* rows in which a hypervisor may have held the CPU; NULL while there is none */
} Books;

void books_clear(Books *books);

/* Waiting time, and the number of waits that it came in. */
typedef struct {
    int64_t time;
    uint64_t waits;
} Waited;

static inline void waited_add(Waited *to, Waited more)
{
    to->time += more.time;
    to->waits += more.waits;
}

/* Takes the share `part` / `whole` out of `waited`. */
Waited waited_take(Waited *waited, int64_t part, int64_t whole);

/* Where and when a row belongs. */
typedef struct {
    Id thread;
    int cpu;
    int64_t time;
} Stamp;

void books_post_wait(Books *books, Stamp stamp, EventRole role, Id stack, Waited waited);

/* `stalled` is the part of `weight` in which ticks failed to come for no known reason. */
void books_post_run(Books *books, Stamp stamp, Id stack, int64_t weight, bool sampled,
                    int64_t stalled);

/* `parent`, which may be 0, and a named row below it. */
Id books_named_stack(Books *books, Id parent, FrameKind kind);

/* Turns up to `stolen` of the stalled running time into runnable time, and returns how much. */
int64_t books_refund(Books *books, int64_t stolen);
