/* Ordinary perf counters: one for each event and task, which the task's descendants inherit, or one
 * for each event and CPU. */
#pragma once

#include "collect/count/reading.h"
#include "collect/event.h"

typedef struct {
    int fd;
    guint event;  /* an index into the events */
    guint family; /* an index into the tasks */
    bool leads;   /* it is no member of another's group */
} Counter;

typedef struct {
    const GPtrArray *events;
    const GArray
        *tasks;     /* of pid_t: threads, or 0 for the commands that rec starts, or -1 for all */
    GArray *open;   /* of Counter */
    bool user_only; /* kernel mode had to be left out */
} Counters;

/* Borrows both arrays. The counters of task 0 start at a command's exec. */
Counters *counters_new(const GPtrArray *events, const GArray *tasks, GError **error);
void counters_free(Counters *counters);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Counters, counters_free)

/* Starts the counters of any other task. */
void counters_start(Counters *counters);

/* Fills in one total per event. */
void counters_read(const Counters *counters, Reading *totals);

/* The count of a task together with its descendants, living and dead. */
Reading counter_read(const Counter *counter);
