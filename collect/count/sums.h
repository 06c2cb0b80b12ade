/* Counts that a BPF program sums in the kernel, for a process with the threads and children that it
 * starts. No event is copied into those, so starting them costs the same however many there are. */
#pragma once

#include "collect/count/reading.h"
#include "collect/event.h"

typedef struct Sums Sums;

/* Counts `events`, which it borrows, in process `pid`; everywhere if that is -1; and if it is 0, in
 * the next command that rec starts, from its exec on. */
Sums *sums_new(const GPtrArray *events, pid_t pid, GError **error);

void sums_free(Sums *sums);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sums, sums_free)

/* Fills in one total per event. Fails if the program has missed anything. */
bool sums_read(Sums *sums, Reading *totals, GError **error);

/* How many of the threads' turns on a CPU went uncounted, because the kernel did not announce them.
 */
guint sums_unnoticed(const Sums *sums);

/* Calls `visit` for each thread, with one reading per event as of the last sums_read. */
typedef void SumsVisitor(const Counted *thread, const Reading *readings, void *data);
void sums_each_thread(Sums *sums, SumsVisitor *visit, void *data);
