/* Ordinary perf counters, on tasks whose descendants inherit them or on whole CPUs. */
#pragma once

#include "collect/count/reading.h"
#include "collect/event.h"

typedef struct {
    int fd, cpu;
    guint event;  /* an index into the events */
    guint family; /* an index into the tasks */
} Counter;

typedef struct {
    const GPtrArray *events;
    const GArray *tasks; /* of pid_t: threads, or 0 for rec's next command, or -1 for everything */
    size_t ring_bytes;   /* if not 0, a task has a counter on each CPU, and these report exits */
    GArray *open;        /* of Counter */
    GArray *guards;      /* of descriptors that must stay open with them */
    bool user_only;      /* kernel mode had to be left out */
} Counters;

/* Borrows both arrays. The counters of task 0 start at a command's exec. */
Counters *counters_new(const GPtrArray *events, const GArray *tasks, size_t ring_bytes,
                       GError **error);
void counters_free(Counters *counters);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Counters, counters_free)

/* Starts the counters of any other task. */
void counters_start(Counters *counters);

/* Returns a new array, indexed by family * events + event: the count of each task together with its
 * descendants, living and dead. */
Reading *counters_read(const Counters *counters);

/* Adds what a task did on one CPU to what it did on others. */
void counters_join(const Counters *counters, const Counter *counter, Reading *sum,
                   const Reading *part);
