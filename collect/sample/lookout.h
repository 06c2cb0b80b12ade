/* Keeps the list of threads that have blocked, and tells their ledgers where and for how long.
 * Times are the experiment's. */
#pragma once

#include "collect/sample/tasks.h"
#include "collect/unwind/unwind.h"

typedef struct Lookout Lookout;

/* `epoch` is system_now() at the experiment's time 0. */
Lookout *lookout_new(Tasks *tasks, Catalog *catalog, Unwinder *unwinder, int64_t epoch);
void lookout_free(Lookout *lookout);

/* Lists the thread if it is blocked at a place that is not known. */
void lookout_add(Lookout *lookout, Thread *thread);

/* Whether a thread has blocked since the last looks. */
bool lookout_has_blocked(const Lookout *lookout);

/* Reads the stacks of the listed threads, as of records up to `now`. */
void lookout_look(Lookout *lookout, int64_t now);

/* For a thread that got a CPU at `time`, before its ledger hears of it: finds how much of its wait
 * came after it had been woken. */
void lookout_see_arrival(Thread *thread, int64_t time);
